"""`functools.cached_property` without the lock, which before Python 3.12 costs more than most of our properties."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    def __init__(self, work_out: Callable[[Any], Value]) -> None:
        self._work_out, self._name, self.__doc__ = work_out, work_out.__name__, work_out.__doc__

    def __get__(self, holder: object, kind: type) -> Value:
        if holder is None:
            return self  # type: ignore[return-value]
        value = holder.__dict__[self._name] = self._work_out(holder)
        return value
