"""Copies a flight whole, so that the copy goes on as the original would and neither disturbs the other.

`copy.deepcopy` will not do. It turns a view of an array into an array of its own, which no longer follows the first,
and it leaves a cached method bound to the original.
"""

import functools
import io
import pickle
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np
import orjson
from numba.core.dispatcher import Dispatcher

from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.ground import Ground
from reflex_supervisor.core.input_files import Strict

Whole = TypeVar("Whole")

_NEVER_CHANGED = (type, FunctionType, ModuleType, Dispatcher, Strict, Geofence, Ground, orjson.Fragment, np.dtype)
_CACHED = type(functools.cache(print))


def copy_whole(original: Whole, replacing: Iterable[tuple[object, object]] = ()) -> Whole:
    """`replacing` pairs a part that must not be copied with what the copy gets in its place."""
    given = {id(part): substitute for part, substitute in replacing if part is not None}

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if issubclass(type(part), _NEVER_CHANGED):
                given.setdefault(id(part), part)
            return id(part) if id(part) in given else None

        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, _CACHED):
                return _cached, (part.__wrapped__, part.cache_info().maxsize)
            if isinstance(part, np.ndarray | np.void):
                return _as_view(part)
            return NotImplemented

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return given[key]

    stream = io.BytesIO()
    Writer(stream, protocol=4).dump(original)  # a later protocol would give the copied arrays a buffer as their base
    stream.seek(0)
    copy: Whole = Reader(stream).load()
    return copy


def _cached(function: Any, size: int | None) -> Any:
    return functools.lru_cache(size)(function)


def _as_view(part: Any) -> Any:
    """How to make the same view of the copied array."""
    owner = part
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if owner is part or not owner.size or not owner.flags.forc:
        return NotImplemented
    is_row = isinstance(part, np.void)
    array = np.frombuffer(part.data, np.uint8) if is_row else part
    offset = array.ctypes.data - owner.ctypes.data
    return _view, (owner, offset, part.dtype, part.shape, part.strides, np.ndarray if is_row else type(part))


def _view(owner: Any, offset: int, dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...], kind: Any) -> Any:
    view = np.ndarray.__new__(kind, shape, dtype, owner, offset, strides)
    return view if shape else view[()]
