"""Compiles the per-tick kernels with numba, and keeps the machine code between runs."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import lower_cast
from platformdirs import user_cache_path

from reflex_supervisor.core.resources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE = Path(numba.config.CACHE_DIR or user_cache_path("reflex_supervisor"))


def _member_as_float(context: Any, builder: Any, member: Any, number: Any, value: Any) -> Any:
    """Tables hold enums as floats, to which numba cannot convert a member by itself."""
    return context.cast(builder, value, member.dtype, number)


lower_cast(numba.types.IntEnumMember, numba.types.Float)(_member_as_float)


@functools.cache
def _cache_for(layer: str) -> str:
    """numba misses edits to what a kernel uses from other files, so its cache is keyed by all that could be used."""
    return str(_CACHE / source_digest("core", layer, holding=(b"kernel\ndef ", b"(Table)", b"(IntEnum)")))


def kernel(function: Function) -> Function:
    """Compile on first call. Set NUMBA_DISABLE_JIT=1 to step through a kernel as plain Python."""
    return _compile(function, counts_references=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that neither makes an array or a list nor is handed a new one, and so need not count references.

    Counting them costs more than most per-drone work does.
    """
    return _compile(function, counts_references=False)


def _compile(function: Function, counts_references: bool) -> Function:
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_for(function.__module__.split(".")[1])
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy", _nrt=counts_references)(function))
    finally:
        numba.config.CACHE_DIR = users_cache
