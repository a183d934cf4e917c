"""Facts about this machine."""

from getpass import getuser

__all__ = ["getuser"]
