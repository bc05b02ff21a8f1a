"""Every question that a model is asked beside the choice of action. To add one, add it to `QUESTIONS`."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple


class QuestionDefinition(NamedTuple):
    type: Literal["noul", "score"]  # a noul is the probability of yes; a score is a level, counted from 0
    instructions: str  # may hold {horizontal_m} and {vertical_m}, the site's separation
    criteria: dict[str, str] | list[str]  # what true and false mean, or each level
    is_asked: Callable[[dict[str, Any]], bool] = lambda state: True  # given what the model is told


def _has_traffic(state: dict[str, Any]) -> bool:
    return bool(state["traffic"])


QUESTIONS = {
    "disruption": QuestionDefinition(
        "score",
        "How much do the corridor, the battery and the wind disrupt this drone's mission?",
        [
            "Nothing hinders the mission",
            "Wind slows the drone, and the route stays open",
            "A blockage forces a wait or a detour",
            "The battery may not last the mission",
            "The mission must be abandoned now",
        ],
    ),
    "persistent_blockage": QuestionDefinition(
        "noul",
        "Do corridor.readings show a blockage that will last?",
        {"true": "They are steadily blocked", "false": "They are clear, clearing, or there are none"},
    ),
    "traffic_conflict": QuestionDefinition(
        "noul",
        "Within 10 seconds, will this drone come within {horizontal_m:g} m horizontally and "
        "{vertical_m:g} m vertically of a drone in traffic?",
        {"true": "It will, if neither acts", "false": "They stay farther apart"},
        _has_traffic,
    ),
    "collision_risk": QuestionDefinition(
        "score",
        "How near is a collision with any drone in traffic?",
        [
            "No drone is closing on this one",
            "A drone is closing, on another level or over 10 seconds from contact",
            "A drone on this level is 6 to 10 seconds from contact",
            "A drone on this level is 3 to 6 seconds from contact",
            "A drone on this level is under 3 seconds from contact",
        ],
        _has_traffic,
    ),
}
