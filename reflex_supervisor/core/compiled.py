"""Compiles the per-tick kernels with numba, and keeps the machine code between runs."""

import functools
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import lower_cast
from platformdirs import user_cache_path

from reflex_supervisor.core.resources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=np.ndarray[Any, Any])

_ALSO_CALLS = {"training": ("supervisor",)}  # the layers, beside core, whose kernels a layer's own call

_inside_a_kernel = ContextVar("inside_a_kernel", default=False)


def _member_as_float(context: Any, builder: Any, member: Any, number: Any, value: Any) -> Any:
    """Tables hold enums as floats, to which numba cannot convert a member by itself."""
    return context.cast(builder, value, member.dtype, number)


lower_cast(numba.types.IntEnumMember, numba.types.Float)(_member_as_float)


@functools.cache
def _cache_for(layer: str) -> str | None:
    """numba misses edits to what a kernel uses from other files, so its cache is keyed by all that could be used."""
    key = source_digest("core", *_ALSO_CALLS.get(layer, ()), layer, holding=(b"kernel\ndef ", b"(Table)", b"(IntEnum)"))
    for place in (_usual_cache, _temporary_cache):
        with suppress(OSError):
            folder = place() / key
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return None


def _usual_cache() -> Path:
    return Path(numba.config.CACHE_DIR or user_cache_path("reflex_supervisor"))


def _temporary_cache() -> Path:
    """For an account with no writable home. A cache is code to run, so one that others could write to is refused."""
    folder = Path(tempfile.gettempdir(), f"reflex_supervisor-cache-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(folder)
    return folder


def kernel(function: Function) -> Function:
    """Compile on first call. Set NUMBA_DISABLE_JIT=1 to step through a kernel as plain Python."""
    return _interpreted(function) if numba.config.DISABLE_JIT else _compiled(function)


def _compiled(function: Function, **options: Any) -> Function:
    cache = _cache_for(function.__module__.split(".")[1])
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache
    try:
        return cast(Function, numba.njit(cache=bool(cache), error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = users_cache


def _interpreted(function: Function) -> Function:
    """Plain Python that acts as if compiled: dividing by zero is no error, and callers get Python's own numbers."""

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        arguments = tuple(np.float64(value) if type(value) is float else value for value in arguments)
        if _inside_a_kernel.get():
            return function(*arguments, **named)
        outside = _inside_a_kernel.set(True)
        try:
            with np.errstate(all="ignore"):
                return _unboxed(function(*arguments, **named))
        finally:
            _inside_a_kernel.reset(outside)

    return cast(Function, call)


def _unboxed(result: Any) -> Any:
    if isinstance(result, np.number | np.bool_):
        return result.item()
    if isinstance(result, tuple | list):
        return getattr(result, "_make", type(result))(map(_unboxed, result))
    return result


def _unowned(array: Array) -> Array:
    """The same array without its reference count, which numba would raise and lower, atomically, at every inner call.

    Use it only on the arguments of a kernel that Python calls, since Python keeps those alive, and never return it.
    """
    pointer = array.ctypes.data
    return numba.carray(pointer, array.shape, array.dtype)  # type: ignore[no-any-return]


def _itself(array: Array) -> Array:
    return array


unowned = _itself if numba.config.DISABLE_JIT else _compiled(_unowned, locals={"pointer": numba.types.voidptr})
