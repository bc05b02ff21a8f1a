"""Our messages as the CDR bytes of standard ROS 2 types, for topics and bags alike.

A frame is a Float64MultiArray: the header's values, then a row per drone. Its layout names both, as in
`FleetState:run_id,generation,...` for the rows and `time_s,x,y,...` for the columns, so readers map them by name.
Contacts lie between the header and the rows, inside `data_offset`, and their columns are named after a `|`.
Everything else is one JSON object in a String.
"""

import functools
import struct
from typing import Any, NamedTuple, cast

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from reflex_supervisor.core.contacts import Contacts
from reflex_supervisor.core.frames import Frame, Header
from reflex_supervisor.core.input_files import RECORDED
from reflex_supervisor.core.records import decode, encode
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Floats, Table
from reflex_supervisor.core.topics import Message, Topic

ARRAY_TYPE = "std_msgs/msg/Float64MultiArray"
STRING_TYPE = "std_msgs/msg/String"

_LAYOUT_TYPE, _DIMENSION_TYPE = "std_msgs/msg/MultiArrayLayout", "std_msgs/msg/MultiArrayDimension"
_DEFINITIONS = {
    STRING_TYPE: "string data",
    ARRAY_TYPE: "MultiArrayLayout layout\nfloat64[] data",
    _LAYOUT_TYPE: "MultiArrayDimension[] dim\nuint32 data_offset",
    _DIMENSION_TYPE: "string label\nuint32 size\nuint32 stride",
}
_LITTLE_ENDIAN = b"\0\1\0\0"
_pack_header = struct.Struct(f"<{len(Header._fields)}d").pack


class _Shape(NamedTuple):
    """How this release lays out one kind of frame for one size of fleet."""

    prefix: bytes  # all that precedes the values
    values: int
    contacts: int


_last_read: dict[type[Frame], _Shape] = {}  # a run repeats one layout, so it is parsed once


@functools.cache
def typestore() -> Typestore:
    """Only the types that we use: a whole distribution's take far longer to load."""
    store = get_typestore(Stores.EMPTY)
    for name, text in _DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store


def ros_type(topic: Topic) -> str:
    return ARRAY_TYPE if issubclass(topic.carries, Frame) else STRING_TYPE


def to_cdr(message: Message) -> bytes:
    if isinstance(message, Frame):
        contacts = message.contacts.matrix
        prefix = _shape(type(message).__name__, message.columns, len(message.matrix), len(contacts)).prefix
        return b"".join((prefix, _pack_header(*message.header), contacts.tobytes(), message.matrix.tobytes()))
    return string_cdr(message.model_dump_json().encode() if isinstance(message, RunInfo) else encode(message))


def string_cdr(text: bytes) -> bytes:
    return b"".join((_LITTLE_ENDIAN, (len(text) + 1).to_bytes(4, "little"), text, b"\0"))


def from_cdr(topic: Topic, data: bytes) -> Message:
    """Raises ValueError for anything that is not a message of this topic."""
    kind = topic.carries
    if issubclass(kind, Frame):
        return cast(Message, _read_frame(kind, data))
    text = read_string(data)
    return kind.model_validate_json(text, context=RECORDED) if issubclass(kind, RunInfo) else decode(kind, text)


def read_string(data: bytes) -> str:
    return str(deserialize(data, STRING_TYPE, typestore()).data)


def deserialize(data: bytes, type_name: str, store: Typestore) -> Any:
    try:
        return store.deserialize_cdr(data, type_name)
    except (SerdeError, AssertionError, IndexError, struct.error) as error:
        raise ValueError(f"not a {type_name}") from error


@functools.lru_cache(maxsize=64)
def _shape(kind: str, names: tuple[str, ...], rows: int, contacts: int) -> _Shape:
    types: dict[str, Any] = typestore().types
    columns, header = len(names), Header._fields
    label = f"{kind}:{','.join(header)}" + (f"|{','.join(Contacts.columns)}" if contacts else "")
    offset = len(header) + contacts * len(Contacts.columns)
    dimensions = [
        types[_DIMENSION_TYPE](label, rows, rows * columns),
        types[_DIMENSION_TYPE](",".join(names), columns, columns),
    ]
    values = np.zeros(offset + rows * columns)
    blank = types[ARRAY_TYPE](types[_LAYOUT_TYPE](dimensions, offset), values)
    prefix = bytes(typestore().serialize_cdr(blank, ARRAY_TYPE, little_endian=True)[: -values.nbytes])
    return _Shape(prefix, len(values), contacts)


def _read_frame(kind: type[Frame], data: bytes) -> Frame:
    shape = _last_read.get(kind)
    if shape and data.startswith(shape.prefix):
        return kind.unpack(np.frombuffer(data, "<f8", shape.values, len(shape.prefix)), shape.contacts)
    frame = kind.unpack(*_values_by_name(kind, deserialize(data, ARRAY_TYPE, typestore())))
    _last_read[kind] = _shape(kind.__name__, kind.columns, len(frame), len(frame.contacts))
    return frame


def _values_by_name(kind: type[Frame], array: Any) -> tuple[Floats, int]:
    """In this release's order. Unknown names are dropped; a missing column is zero, a missing field its default."""
    if len(array.layout.dim) != 2 or not array.layout.dim[0].label.startswith(f"{kind.__name__}:"):
        raise ValueError(f"not a {kind.__name__} frame: its layout does not say so")
    rows, columns = array.layout.dim
    labels = rows.label.partition(":")[2].partition("|")
    fields, contact_names, names = labels[0].split(","), labels[2].split(","), columns.label.split(",")
    values, offset = np.asarray(array.data, np.float64), array.layout.data_offset if labels[1] else len(fields)
    recorded = dict(zip(fields, values[: len(fields)], strict=True))
    header = np.array([recorded.get(*field) for field in Header._field_defaults.items()], np.float64)
    contacts = _rearranged(values[len(fields) : offset].reshape(-1, len(contact_names)), contact_names, Contacts)
    matrix = _rearranged(values[offset:].reshape(rows.size, len(names)), names, kind)
    return np.concatenate((header, contacts.ravel(), matrix.ravel())), len(contacts)


def _rearranged(recorded: Floats, names: list[str], kind: type[Table]) -> Floats:
    matrix = np.zeros((len(recorded), len(kind.columns)))
    for index, name in enumerate(kind.columns):
        if name in names:
            matrix[:, index] = recorded[:, names.index(name)]
    return matrix
