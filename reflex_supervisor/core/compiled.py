"""Compiles the per-tick kernels with numba, and keeps the machine code between runs."""

import functools
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np
from numba.core.registry import CPUDispatcher
from numba.extending import lower_cast, models, register_jitable, register_model, typeof_impl
from numpy.typing import NDArray
from platformdirs import user_cache_path

from reflex_supervisor.core.lending import lent, on_loan
from reflex_supervisor.core.resources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])
Argument = TypeVar("Argument")

_ALSO_CALLS = {"training": ("supervisor",)}  # the layers, beside core, whose kernels a layer's own call
_COMPILED_IN = (b"kernel\ndef ", b"(Table)", b"(IntEnum)", b"numba.extending")  # marks of the files that count

_inside_a_kernel = ContextVar("inside_a_kernel", default=False)


def _member_as_float(context: Any, builder: Any, member: Any, number: Any, value: Any) -> Any:
    """Tables hold enums as floats, to which numba cannot convert a member by itself."""
    return context.cast(builder, value, member.dtype, number)


lower_cast(numba.types.IntEnumMember, numba.types.Float)(_member_as_float)


@functools.cache
def _cache_for(layer: str) -> str | None:
    """numba misses edits to what a kernel uses from other files, so its cache is keyed by all that could be used."""
    key = source_digest("core", *_ALSO_CALLS.get(layer, ()), layer, holding=_COMPILED_IN)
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


def _compiled(function: Function) -> Function:
    compiled = _Kernel(function, targetoptions={"nopython": True, "error_model": "numpy"})
    if cache := _cache_for(function.__module__.split(".")[1]):
        users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_cache
    return cast(Function, compiled)


class _Kernel(CPUDispatcher):
    """As Python calls it. For other kernels it is compiled apart, without the code that converts Python's objects."""

    @functools.cached_property
    def for_kernels(self) -> Any:
        register_jitable(error_model="numpy")(self.py_func)
        self.typingctx.refresh()
        plain = self.typingctx.resolve_value_type(self.py_func)
        return plain if _holds_arrays(self.py_func.__annotations__.get("return")) else _Borrower(plain.templates)


typeof_impl.register(_Kernel)(lambda kernel, context: kernel.for_kernels)


class _Borrower(numba.types.Function):
    def get_call_type(self, context: Any, arguments: Any, named: Any) -> Any:
        return super().get_call_type(context, tuple(map(lent, arguments)), named)


register_model(_Borrower)(models.OpaqueModel)


def _holds_arrays(annotation: Any) -> bool:
    """A kernel that returns an array borrows nothing, since that could be part of an argument, and outlive the loan."""
    return get_origin(annotation) in (np.ndarray, NDArray) or any(map(_holds_arrays, get_args(annotation)))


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


def _itself(argument: Argument) -> Argument:
    return argument


# For a kernel that Python calls: one of its arguments, as cheap to slice and hand on as if a kernel had lent it.
borrowed = cast(Callable[[Argument], Argument], _itself if numba.config.DISABLE_JIT else on_loan)
