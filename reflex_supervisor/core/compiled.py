"""Compiles the per-tick kernels with numba, and keeps the machine code between runs."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_digest() -> str:
    """numba misses edits to what a kernel calls in another file, so the cache is keyed by all such files."""
    package = Path(__file__).parent.parent
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    compiled_in = (text for text in sources if any(mark in text for mark in (b"@kernel", b"(Table)", b"(IntEnum)")))
    return hashlib.sha256(b"".join(compiled_in)).hexdigest()[:16]


numba.config.CACHE_DIR = str(Path(numba.config.CACHE_DIR or user_cache_path("reflex_supervisor")) / _source_digest())


def kernel(function: Function) -> Function:
    """Compile on first call. Set NUMBA_DISABLE_JIT=1 to step through a kernel as plain Python."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
