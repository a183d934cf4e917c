"""The `log` attribute of operators and hooks."""

from __future__ import annotations

import logging
from typing import Any

LOG_FORMAT = "[%(asctime)s] {%(filename)s:%(lineno)d} %(levelname)s - %(message)s"


class LoggingMixin:
    _log: logging.Logger | None = None
    _log_parent: str | None = None
    _logger_name: str | None = None

    def __init__(self, context: Any = None) -> None:
        super().__init__()

    @classmethod
    def logger(cls) -> logging.Logger:
        return cls._named_logger(None)

    @property
    def log(self) -> logging.Logger:
        return self._log or self._named_logger(self._logger_name)

    @classmethod
    def _named_logger(cls, name: str | None) -> logging.Logger:
        if name is None:
            name = f"{cls.__module__}.{cls.__name__}"
        return logging.getLogger(".".join(filter(None, [cls._log_parent, name])))
