import random

import numpy as np
import pytest
from recorded import comparable, short_flight
from rosbags.typesys import Stores, get_typestore

from reflex_supervisor.core.frames import Commands, FleetState, Header, Intents, Outlines
from reflex_supervisor.core.records import Order, OrderKind
from reflex_supervisor.core.topics import COMMAND, INTENT, ORDER, RUN_INFO, STATE, VOLUMES
from reflex_supervisor.recording.wire import ARRAY_TYPE, STRING_TYPE, from_cdr, ros_type, to_cdr, typestore

JAZZY = get_typestore(Stores.ROS2_JAZZY)


def filled(kind, rows=3):
    frame = kind(np.random.default_rng(1).normal(size=(rows, len(kind.columns))))
    frame.header = Header(2**48, 7, 12, 1.2, 3, 11, 0.1)
    return frame


def one_of_each():
    info, messages = short_flight()
    frames = [(INTENT, filled(Intents)), (COMMAND, filled(Commands, 1)), (VOLUMES, filled(Outlines))]
    return [(RUN_INFO, info), (ORDER, Order("é\0", OrderKind.LAND, "=Ä")), *frames, *dict(messages).items()]


def array(rows_label, columns_label, values, rows=1, little_endian=True):
    dimension, layout = JAZZY.types["std_msgs/msg/MultiArrayDimension"], JAZZY.types["std_msgs/msg/MultiArrayLayout"]
    dimensions = [dimension(rows_label, rows, 0), dimension(columns_label, 0, 0)]
    message = JAZZY.types[ARRAY_TYPE](layout(dimensions, 0), np.array(values, float))
    return bytes(JAZZY.serialize_cdr(message, ARRAY_TYPE, little_endian=little_endian))


@pytest.mark.parametrize("padding", [b"", b"\0\0\0"])
def test_every_message_comes_back_exactly(padding):
    sent = one_of_each() * 2  # the second time through the remembered layout
    assert comparable((topic, from_cdr(topic, to_cdr(item) + padding)) for topic, item in sent) == comparable(sent)


def test_the_bytes_and_definitions_are_those_of_the_standard_types():
    for topic, message in one_of_each():
        standard = JAZZY.deserialize_cdr(to_cdr(message), ros_type(topic))
        assert bytes(JAZZY.serialize_cdr(standard, ros_type(topic))) == to_cdr(message)
    for name in (ARRAY_TYPE, STRING_TYPE):
        assert typestore().hash_rihs01(name) == JAZZY.hash_rihs01(name)


def test_the_layout_alone_is_enough_to_find_a_value():
    frame = filled(FleetState)
    message = JAZZY.deserialize_cdr(to_cdr(frame), ARRAY_TYPE)
    rows, columns = message.layout.dim
    table = message.data[message.layout.data_offset :].reshape(rows.size, columns.size)
    assert table[:, columns.label.split(",").index("battery")].tolist() == frame.battery.tolist()


@pytest.mark.parametrize("little_endian", [True, False])
def test_another_releases_columns_are_mapped_by_name(little_endian):
    data = array("FleetState:seq,new_field,time_s", "y,new_column,x", [5, 9, 0.5, 2, 9, 1], 1, little_endian)
    frame = from_cdr(STATE, data)
    assert frame.header == Header(seq=5, time_s=0.5)
    assert (frame.x[0], frame.y[0], frame.z[0]) == (1, 2, 0)


@pytest.mark.parametrize(
    ("topic", "data"),
    [
        (COMMAND, to_cdr(filled(Intents))),
        (STATE, array("FleetState:seq", "x,y", [1, 2])),
        (STATE, array("FleetState:seq", "x", [1, np.nan])),
        (STATE, array("FleetState:seq", "x", [1, 2], rows=2**32 - 1)),
        (ORDER, to_cdr(filled(Intents))),
        (STATE, to_cdr(Order("1", OrderKind.HOLD))),
        (RUN_INFO, to_cdr(Order("1", OrderKind.HOLD))),
    ],
    ids=["another frame", "short", "NaN", "huge", "frame for record", "record for frame", "another record"],
)
def test_a_wrong_message_is_a_value_error(topic, data):
    with pytest.raises(ValueError):  # noqa: PT011
        from_cdr(topic, data)


def test_mangled_bytes_never_raise_anything_but_value_error():
    draw, refused = random.Random(1), 0
    for topic, message in one_of_each():
        for _ in range(150):
            data = bytearray(to_cdr(message))
            data[draw.randrange(min(len(data), 400))] = draw.randrange(256)
            try:
                from_cdr(topic, bytes(data[: draw.choice([None, draw.randrange(len(data)), draw.randrange(9)])]))
            except ValueError:
                refused += 1
    assert refused > 600
