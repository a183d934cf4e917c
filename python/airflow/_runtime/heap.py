"""Arranges the warm interpreter's memory so that a fork copies as little of it as can be.

Forking, the pages that a fork then writes to, and its exit are most of what a small task costs.
"""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType

# There is no public way to do most of this, so it is done only where the layout of an object is known.
_IS_KNOWN = (
    sys.implementation.name == "cpython"
    and sys.version_info[:2] in ((3, 12), (3, 13))
    and not sys.abiflags
    and sys.maxsize > 2**32
)
# A slim image may lack libffi, and a static build has no symbols to look up.
_NO_CTYPES = (ImportError, OSError, AttributeError)
_CODE_OF_FUNCTION = 48  # the field's offset

_SMALL_SIZES = range(16, 1041, 16)  # those that Python's allocator, or else glibc's, keeps lists of
_POOL, _POOL_HEADER, _LARGEST_POOLED = 16 << 10, 48, 512
_RESERVE = 10 << 20
_HUGE_PAGE = 2 << 20
_MADV_COLLAPSE = 25

_kept: list[object] = []


def reserve() -> None:
    """Have Python take its next arenas in one piece. Between the libraries that imports map, no huge page would fit."""
    if _IS_KNOWN and sys.platform == "linux":
        blocks = [bytes(479) for _ in range(_RESERVE // 512)]
        _kept.extend(blocks[::1024])  # an arena that is left empty is given back


@contextlib.contextmanager
def gathering_code(modules: Collection[str]) -> Iterator[None]:
    """Move the code of the functions in the modules, and then of those that the block calls, to one place.

    Python writes to bytecode as it runs it, so that each function would dirty another page.
    """
    if not _IS_KNOWN or sys.getprofile():  # a profiler that is written in C could not be put back
        yield
        return
    called: dict[int, CodeType] = {}  # by id, since alike code in two files is equal
    sys.setprofile(lambda frame, *_: called.setdefault(id(frame.f_code), frame.f_code))
    try:
        yield
    finally:
        sys.setprofile(None)
    turns = {key: turn for turn, key in enumerate(called)}
    functions = [item for item in gc.get_objects() if type(item) is FunctionType]
    functions = [item for item in functions if id(item.__code__) in turns or item.__module__ in modules]
    with contextlib.suppress(*_NO_CTYPES):
        _move_code(sorted(functions, key=lambda function: turns.get(id(function.__code__), -1)))


def _move_code(functions: list[FunctionType]) -> None:
    from ctypes import c_size_t, py_object, pythonapi

    _fill_gaps()
    copies: dict[int, CodeType] = {}
    for function in functions:
        # Assigning to __code__ would keep Python from ever specialising the function's calls.
        field = c_size_t.from_address(id(function) + _CODE_OF_FUNCTION)
        if field.value == id(function.__code__):
            pythonapi.Py_IncRef(py_object(copy := _copy_of(function.__code__, copies)))
            field.value = id(copy)


def _copy_of(code: CodeType, copies: dict[int, CodeType]) -> CodeType:
    if id(code) not in copies:
        constants = (_copy_of(item, copies) if type(item) is CodeType else item for item in code.co_consts)
        copies[id(code)] = code.replace(co_consts=tuple(constants))
    return copies[id(code)]


@contextlib.contextmanager
def preparing_for_forks() -> Iterator[None]:
    """The block is for a last rehearsal. A fork replaces what that leaves in Python's caches, so it gets new pages."""
    gc.collect()
    if _IS_KNOWN:
        with contextlib.suppress(*_NO_CTYPES):
            _make_immortal()
            _empty_caches()
            _fill_gaps()
    yield
    if _IS_KNOWN and sys.platform == "linux":
        with contextlib.suppress(*_NO_CTYPES):
            _use_huge_pages()


def _empty_caches() -> None:
    sys._clear_type_cache()
    gc.freeze()
    gc.collect()  # with nothing to scan, it only gives up the spare objects that each type keeps


def _make_immortal() -> None:
    """Counting a reference writes to the object, unless that is immortal (PEP 683)."""
    from ctypes import c_ssize_t

    immortal = c_ssize_t.from_address(id(None)).value
    pending = gc.get_objects()
    while pending:
        item = pending.pop()
        count = c_ssize_t.from_address(id(item))
        if count.value != immortal and item is not pending:
            count.value = immortal
            pending += gc.get_referents(item)
            # The collector does not look inside these.
            if type(item) is CodeType:
                pending += (item.co_consts, item.co_names, item.co_name, item.co_filename)
            elif type(item) is dict:
                pending += item


def _fill_gaps() -> None:
    """A new object goes where an old one was freed, so that each would dirty another page. Leave no such places."""
    import ctypes

    allocate = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)(("PyObject_Malloc", ctypes.pythonapi))
    for size in _SMALL_SIZES:
        last = in_a_row = 0
        for _ in range((1 << 20) // size):  # with another allocator than Python's, there may never be a row
            address = allocate(size)
            last, in_a_row = address, in_a_row + size if 0 < address - last <= size + 16 else 0
            if in_a_row >= 8192:
                break
        # Taking a block writes to its pool's header too, so go on to a pool where the two are on one page.
        for _ in range(_POOL // size if size <= _LARGEST_POOLED else 0):
            if allocate(size) % _POOL == _POOL_HEADER:
                break


def _use_huge_pages() -> None:
    """The kernel shares and frees them in bulk. A write still copies only a small page. It takes Linux 6.1."""
    import ctypes

    advise = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)(
        ("madvise", ctypes.CDLL(None))
    )
    with open("/proc/self/maps", "rb") as mappings:
        regions = [fields[0] for line in mappings if (fields := line.split())[1] == b"rw-p" and fields[4] == b"0"]
    for region in regions:
        start, end = (int(address, 16) for address in region.split(b"-"))
        start += -start % _HUGE_PAGE
        if (size := (end - start) // _HUGE_PAGE * _HUGE_PAGE) > 0:
            advise(start, size, _MADV_COLLAPSE)
