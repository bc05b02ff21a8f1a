from dataclasses import replace

import pytest

from reflex_supervisor.core.records import Amendment, Mission, Order, OrderKind, decode, encode
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.runtime.live.orders import OrderCheck, Stamp, stamp_order

TOKEN = "a-token-made-for-this-test"
REAL = Settings(link="mavlink")
START = Order("a", OrderKind.START, "D1")


def test_an_order_is_current_for_three_seconds_and_never_from_before_the_backstop():
    check = OrderCheck(Settings(), 1, "")
    assert not check.is_current(Stamp(1, 0), 0)
    check.note_step(now_s=50, wall_s=0)
    assert [check.is_current(Stamp(1, sent_s), 0) for sent_s in (49.9, 50, 50.1)] == [False, True, False]
    for second in range(1, 6):
        check.note_step(now_s=50 + 100 * second, wall_s=second)
    assert [check.is_current(Stamp(1, sent_s), 5) for sent_s in (249, 250, 550)] == [False, True, True]
    assert not check.is_current(Stamp(1, 550), wall_s=8.5), "it waited while the backstop was frozen"


def test_the_token_launches_real_vehicles_and_never_travels():
    stamp = stamp_order(START, 1, 5.0, TOKEN)
    assert OrderCheck(REAL, 1, TOKEN).objection(START, stamp) is None
    assert TOKEN not in repr(stamp)


@pytest.mark.parametrize(
    ("order", "stamp"),
    [
        (START, Stamp(1, 5.0)),
        (START, Stamp(1, 5.0, "é")),
        (START, stamp_order(START, 1, 5.0, "another token")),
        (START, stamp_order(START, 2, 5.0, TOKEN)),
        (START, replace(stamp_order(START, 1, 5.0, TOKEN), sent_s=90.0)),
        (replace(START, drone=None), stamp_order(START, 1, 5.0, TOKEN)),
        (replace(START, kind=OrderKind.RESUME), stamp_order(START, 1, 5.0, TOKEN)),
    ],
)
def test_a_proof_fits_one_order_of_one_run(order, stamp):
    assert "token" in OrderCheck(REAL, 1, TOKEN).objection(order, stamp)


def test_a_proof_covers_an_amendment_as_it_arrives():
    order = Order("a", OrderKind.AMEND, revision=0, amendment=Amendment(1, {"D1": Mission(((0.1, -5.0),))}, 300.0))
    check, stamp = OrderCheck(REAL, 1, TOKEN), stamp_order(order, 1, 5.0, TOKEN)
    assert check.objection(decode(Order, encode(order)), stamp) is None
    assert check.objection(replace(order, amendment=replace(order.amendment, fence_radius_m=900.0)), stamp)


def test_a_backstop_without_a_token_launches_nothing_real():
    assert "no operator's token" in OrderCheck(REAL, 1, "").objection(START, stamp_order(START, 1, 5.0, ""))


@pytest.mark.parametrize("kind", [OrderKind.HOLD, OrderKind.RETURN_HOME, OrderKind.LAND])
def test_stopping_needs_no_token(kind):
    assert OrderCheck(REAL, 1, TOKEN).objection(Order("a", kind), Stamp(1, 5.0)) is None
