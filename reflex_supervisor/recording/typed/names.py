"""What drones and frames are called in ROS."""

import re
from collections.abc import Iterable

MAP_FRAME = "map"


def topic_names(names: Iterable[str]) -> list[str]:
    """Drone names are free text; these are legal in topics and frames, and distinct."""
    taken: dict[str, None] = dict.fromkeys(("fleet", "markers"))
    for name in names:
        legal = re.sub("[^A-Za-z0-9]+", "_", name).strip("_")
        legal = candidate = legal if legal[:1].isalpha() else f"drone_{legal}".rstrip("_")
        number = 1
        while candidate in taken:
            number += 1
            candidate = f"{legal}_{number}"
        taken[candidate] = None
    return list(taken)[2:]


def body_frame(topic_name: str) -> str:
    return f"{topic_name}/base_link"
