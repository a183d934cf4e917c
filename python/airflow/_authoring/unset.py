"""The default of an argument for which None is a real value."""

from typing import Any


class ArgNotSet:
    def __repr__(self) -> str:
        return "NOTSET"

    def __reduce__(self) -> str:
        return "NOTSET"  # copies and pickles stay the one instance


NOTSET: Any = ArgNotSet()
