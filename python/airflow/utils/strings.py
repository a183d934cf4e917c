"""Small functions on text."""

from __future__ import annotations

import secrets
import string


def get_random_string(length: int = 8, choices: str = string.ascii_letters + string.digits) -> str:
    return "".join(secrets.choice(choices) for _ in range(length))


def to_boolean(astring: str | None) -> bool:
    return (astring or "").strip().lower() in ("1", "on", "t", "true", "y", "yes")
