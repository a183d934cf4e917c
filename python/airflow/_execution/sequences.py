"""Sequences that work out an item only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any


class LazySequence(Sequence[Any]):
    """Compares, prints, copies and pickles as the list that it stands for."""

    def _item(self, index: int) -> Any:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"there is no item {index} in a list of {len(self)}") from None
        return [self._item(each) for each in chosen] if isinstance(chosen, range) else self._item(chosen)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | LazySequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Transformed(LazySequence):
    def __init__(self, source: Sequence[Any], function: Callable[[Any], Any]) -> None:
        self._source, self._function = source, function

    def __len__(self) -> int:
        return len(self._source)

    def _item(self, index: int) -> Any:
        return self._function(self._source[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._function, self._source)


class Zipped(LazySequence):
    """As long as the shortest source, or given a `fill` of one value, as the longest."""

    def __init__(self, sources: Sequence[Sequence[Any]], *fill: Any) -> None:
        self._sources, self._fill = sources, fill

    def __len__(self) -> int:
        return (max if self._fill else min)(map(len, self._sources))

    def _item(self, index: int) -> tuple[Any, ...]:
        return tuple(source[index] if index < len(source) else self._fill[0] for source in self._sources)

    def __iter__(self) -> Iterator[Any]:
        return zip_longest(*self._sources, fillvalue=self._fill[0]) if self._fill else zip(*self._sources, strict=False)


class Joined(LazySequence):
    def __init__(self, sources: Sequence[Sequence[Any]]) -> None:
        self._sources = sources

    def __len__(self) -> int:
        return sum(map(len, self._sources))

    def _item(self, index: int) -> Any:
        for source in self._sources:
            if index < len(source):
                break
            index -= len(source)
        return source[index]

    def __iter__(self) -> Iterator[Any]:
        return chain(*self._sources)
