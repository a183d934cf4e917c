"""MD5 for naming things, which a system in FIPS mode allows too."""

import functools
import hashlib

md5 = functools.partial(hashlib.md5, usedforsecurity=False)
