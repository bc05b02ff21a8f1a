"""One choice as it is put to a model."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor.fleet import Fleet

CHARGE_ACTIONS = tuple(action for action in Action if action.startswith("CHARGE_AT_"))
JOB_ACTIONS = tuple(action for action in Action if action.startswith("TAKE_JOB_"))


class Offer(NamedTuple):
    effect: str
    facts: Mapping[str, float | None] | None = None  # worked out for the model, which is poor at arithmetic
    take: Callable[[Fleet, int, Any], bool] | None = (
        None  # False if it can no longer be done; default: the action's own
    )
    target: Any = None  # what `take` is given: the level, zone or job that was meant when the model was asked


Offers = dict[Action, Offer]


def finite(value: float) -> int | None:
    """As a model is told a number that may not apply."""
    return round(value) if math.isfinite(value) else None
