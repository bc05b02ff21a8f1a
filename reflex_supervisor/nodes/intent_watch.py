"""Tells a node that publishes intents in the supervisor's place why the backstop does not follow it."""

import math

import numpy as np
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64MultiArray

from reflex_supervisor.core.frames import Intents
from reflex_supervisor.core.records import Event, alarm
from reflex_supervisor.core.topics import INTENT
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.runtime.live.inputs import Newest

ALARM_EVERY_S = 30.0


class IntentWatch:
    def __init__(self, bus: Bus) -> None:
        self._info, self._newest = bus.info, Newest[Intents]()
        self._turned_away: Intents | None = None
        self._problems: dict[str, str] = {}
        self._raised_s: dict[str, float] = {}
        bus.subscribe(INTENT, self._on_intents)
        bus.on_unreadable[INTENT] = self._on_unreadable

    @property
    def frame(self) -> Intents | None:
        return self._newest.frame

    def alarms(self, now_s: float) -> list[Event]:
        problems, self._problems = self._problems, {}
        due = [name for name in problems if now_s - self._raised_s.get(name, -math.inf) >= ALARM_EVERY_S]
        self._raised_s |= dict.fromkeys(due, now_s)
        return [alarm(now_s, name, problems[name]) for name in due]

    def _on_intents(self, intents: Intents) -> None:
        held, rival = self.frame, self._turned_away
        if not self._newest.offer(intents):
            if held and intents.header.generation != held.header.generation:
                self._turned_away = intents
            return
        self._turned_away = None
        # One that is turned away while the other falls silent is only a restart.
        if rival and held and held.header.generation == intents.header.generation:
            self._problems["SECOND_PUBLISHER"] = (
                f"two nodes publish on {INTENT.name}: generation {intents.header.generation} is obeyed, and "
                f"{rival.header.generation} is recorded but ignored. A planner should send goals instead"
            )

    def _on_unreadable(self, data: bytes) -> None:
        if "MALFORMED_INTENTS" not in self._problems and (flaw := self._flaw_in(data)):
            self._problems["MALFORMED_INTENTS"] = f"a frame on {INTENT.name} is ignored: {flaw}"

    def _flaw_in(self, data: bytes) -> str | None:
        """Nothing for another run's frame."""
        array, names = deserialize_message(data, Float64MultiArray), self._info.scenario.names
        if self._info.run_id not in array.data[: len(Intents.header)]:
            return None
        labels = [dimension.label for dimension in array.layout.dim]
        if len(labels) != 2 or not labels[0].startswith("Intents:"):
            return "its layout must name the header's fields and the columns, as the supervisor's does"
        fields, columns = labels[0].partition(":")[2].split(","), labels[1].split(",")
        places = [f"the header's {field}" for field in fields]
        places += [f"{column} of {name}" for name in names for column in columns]
        if len(array.data) != len(places):
            return f"it has {len(array.data)} values, where a row for each of {len(names)} drones makes {len(places)}"
        bad = np.flatnonzero(~np.isfinite(array.data))
        return f"{places[bad[0]]} is {array.data[bad[0]]}" if len(bad) else "its layout's sizes do not fit its values"
