"""Stops the counting of references to what the fork server holds.

Counting a reference writes to the object, and a fork's first write to a page copies it. That is four in ten of a
small task's page faults. Since 3.12 Python leaves the count of an immortal object alone (PEP 683).
"""

from __future__ import annotations

import gc
import sys
from importlib.util import find_spec
from types import CodeType


def keep_everything() -> None:
    # There is no public way to do it, so only where the layout of an object is known.
    known = sys.implementation.name == "cpython" and sys.version_info[:2] in ((3, 12), (3, 13))
    if not known or sys.abiflags or sys.maxsize < 2**32 or not find_spec("_ctypes"):
        return
    from ctypes import c_ssize_t

    immortal = c_ssize_t.from_address(id(None)).value
    pending = gc.get_objects()
    seen = {id(pending)}
    while pending:
        item = pending.pop()
        if id(item) not in seen:
            seen.add(id(item))
            c_ssize_t.from_address(id(item)).value = immortal
            pending += gc.get_referents(item)
            # The collector does not look inside these.
            if type(item) is CodeType:
                pending += (item.co_consts, item.co_names, item.co_name, item.co_filename)
            elif type(item) is dict:
                pending += item
