"""The base of tasks that wait by asking again and again."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any, TypeVar

from airflow._authoring.operator import BaseOperator
from airflow.configuration import conf
from airflow.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    TaskDeferralTimeout,
)
from airflow.utils import timezone

Sensor = TypeVar("Sensor", bound="type[BaseSensorOperator]")

_MOST_DOUBLINGS = 64


def is_deferrable(asked: bool | None) -> bool:
    return conf.getboolean("operators", "default_deferrable") if asked is None else asked


def _seconds(name: str, value: timedelta | float) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(seconds, int | float) or seconds < 0:
        raise AirflowException(f"{name} must be a timedelta or a number of seconds, and not negative; it is {value!r}")
    return float(seconds)


class PokeReturnValue:
    """An answer of `poke` that also carries the sensor's return value."""

    def __init__(self, is_done: bool, xcom_value: Any = None) -> None:
        self.is_done = is_done
        self.xcom_value = xcom_value

    def __bool__(self) -> bool:
        return bool(self.is_done)


class BaseSensorOperator(BaseOperator):
    """Calls `poke` until it is true. Between calls it sleeps, or in `reschedule` mode gives up its process."""

    valid_modes: Collection[str] = ("poke", "reschedule")
    ui_color = "#e6f1f2"
    _is_sensor = True

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float | None = None,
        soft_fail: bool = False,
        mode: str = "poke",
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if mode not in self.valid_modes:
            raise AirflowException(f"mode must be {' or '.join(map(repr, self.valid_modes))}, not {mode!r}")
        if soft_fail and never_fail:
            raise ValueError("pass soft_fail or never_fail, not both: never_fail covers all that soft_fail does")
        self.poke_interval = _seconds("poke_interval", poke_interval)
        self.timeout = _seconds("timeout", conf.getfloat("sensors", "default_timeout") if timeout is None else timeout)
        self.max_wait = None if max_wait is None else timedelta(seconds=_seconds("max_wait", max_wait))
        self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.soft_fail = soft_fail
        self.silent_fail = silent_fail
        self.never_fail = never_fail

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def poke(self, context: Any) -> bool | PokeReturnValue:
        """Say whether the wait is over."""
        raise AirflowException(f"{self.task_type} must define poke(self, context)")

    def execute(self, context: Any) -> Any:
        ti = context["ti"] if self.reschedule else None
        started_at = (ti and ti.start_date) or timezone.utcnow()
        began = time.monotonic() - (time.time() - started_at.timestamp())

        def waited() -> float:
            return time.monotonic() - began

        for pokes in itertools.count(ti._reschedules + 1 if ti else 1):
            if answer := self._guarded_poke(context):
                return answer.xcom_value if isinstance(answer, PokeReturnValue) else None
            if waited() > self.timeout:
                giving_up = AirflowSkipException if self.soft_fail else AirflowSensorTimeout
                raise giving_up(f"still not satisfied after {waited():.1f} s, and the timeout is {self.timeout:g} s")
            pause = self._get_next_poke_interval(started_at, waited, pokes)
            if self.reschedule:
                raise AirflowRescheduleException(timezone.utcnow() + timedelta(seconds=pause))
            time.sleep(pause)

    def _guarded_poke(self, context: Any) -> bool | PokeReturnValue:
        try:
            return self.poke(context)
        except AirflowSkipException:
            raise
        except (AirflowSensorTimeout, AirflowTaskTimeout, AirflowFailException) as error:
            self._skip_if_lenient(error)
            raise
        except Exception as error:
            if self.silent_fail:
                self.log.exception("The poke failed, which with silent_fail counts as not yet")
                return False
            if self.never_fail:
                self._skip_if_lenient(error)
            raise

    def _skip_if_lenient(self, error: BaseException) -> None:
        if self.soft_fail or self.never_fail:
            setting = "soft_fail" if self.soft_fail else "never_fail"
            raise AirflowSkipException(f"{setting} is set, and the sensor would have failed: {error}") from error

    def _get_next_poke_interval(self, started_at: Any, run_duration: Callable[[], float], poke_count: int) -> float:
        if not self.exponential_backoff:
            return self.poke_interval
        shortest = max(int(self.poke_interval * 2 ** min(poke_count - 2, _MOST_DOUBLINGS)), 1)
        # A generator of its own, so as not to use up numbers that the DAG has seeded.
        pause = min(random.Random().randrange(shortest, 2 * shortest), self.timeout - int(run_duration()))
        return max(min(pause, self.max_wait.total_seconds()) if self.max_wait else pause, 0)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except AirflowSkipException:
            raise
        except AirflowException as error:
            self._skip_if_lenient(error)
            if isinstance(error, TaskDeferralTimeout):
                raise AirflowSensorTimeout(*error.args) from error
            raise


def poke_mode_only(cls: Sensor) -> Sensor:
    """Mark a sensor class that keeps something between pokes, which a reschedule would lose."""
    if not issubclass(cls, BaseSensorOperator):
        raise ValueError(f"poke_mode_only is for subclasses of BaseSensorOperator, which {cls.__name__} is not")

    def check(_: object, mode: str) -> None:
        if mode != "poke":
            raise ValueError(f"{cls.__name__} works only with mode='poke', not {mode!r}")

    cls.mode = property(lambda _: "poke", check)  # type: ignore[assignment]
    return cls
