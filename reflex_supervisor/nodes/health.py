"""A node's diagnostics: the age of its inputs, and how long and how regularly it ticks."""

import math
from collections import deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from reflex_supervisor.core.topics import Topic
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.runtime.live.clock import Pace, unhurried_tick_s

STALE_S = 2.0
SILENCE_S = 5.0  # then the log names the topic
_OVERRUN = 1.2  # ticks between one step and the next


class NodeHealth:
    """All on the steady clock, so that it still speaks when simulated time stands still."""

    def __init__(self, bus: Bus, expected: tuple[Topic, ...], wall_s: float) -> None:
        self._bus, self._expected, self.expects_since_s = bus, expected, wall_s
        self._publisher = bus.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._durations_s: deque[float] = deque(maxlen=100)
        self._overruns = self._overruns_logged = 0
        self._logged_s, self._log_after_s = -math.inf, 15.0
        self._silent: set[Topic] = set()
        self._stepped_s = math.inf
        bus.subscribe_pace(self._on_pace)

    def note_step(self, began_s: float, ended_s: float) -> None:
        self._durations_s.append(ended_s - began_s)
        self._overruns += ended_s - self._stepped_s > _OVERRUN * self._tick_s
        self._stepped_s = ended_s

    def report(self, wall_s: float, values: Mapping[str, object], problem: str | None) -> None:
        ages_s = {topic: wall_s - self._bus.heard_s.get(topic, self.expects_since_s) for topic in self._expected}
        self._log_silence(ages_s)
        self._log_overruns(wall_s)
        stale = [topic.name for topic, age_s in ages_s.items() if age_s > STALE_S * self._tick_s / TICK_S]
        shown = {f"{topic.name} age (s)": f"{age_s:.2f}" for topic, age_s in ages_s.items()} | {
            "slowest recent step (ms)": f"{1000 * max(self._durations_s, default=0):.1f}",
            "overruns": self._overruns,
            "foreign or malformed messages": self._bus.dropped,
            **values,
        }
        level = DiagnosticStatus.STALE if stale else DiagnosticStatus.WARN if problem else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=level,
            name=self._bus.node.get_fully_qualified_name(),
            hardware_id=self._bus.info.settings.link,
            message=f"stale: {', '.join(stale)}" if stale else problem or "ok",
            values=[KeyValue(key=key, value=str(value)) for key, value in shown.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._bus.node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _on_pace(self, pace: Pace) -> None:
        self._tick_s = math.inf if pace.paused else unhurried_tick_s(pace.multiple)
        self._stepped_s = math.inf

    def _log_silence(self, ages_s: dict[Topic, float]) -> None:
        silent = {topic for topic, age_s in ages_s.items() if age_s > max(SILENCE_S, 3 * self._tick_s)}
        for topic in silent - self._silent:
            self._bus.log.warning(silence_message(self._bus, topic, ages_s[topic]))
        for topic in self._silent - silent:
            self._bus.log.info(f"{self._bus.node.resolve_topic_name(topic.name)} is back")
        self._silent = silent

    def _log_overruns(self, wall_s: float) -> None:
        late = self._overruns - self._overruns_logged
        if late and wall_s - self._logged_s > self._log_after_s:
            self._bus.log.warning(f"overrun: {late} ticks came over {1000 * _OVERRUN * self._tick_s:.0f} ms apart")
            self._overruns_logged, self._logged_s = self._overruns, wall_s
            self._log_after_s *= 2  # a machine that stays overloaded must not drown the alarms


def silence_message(bus: Bus, topic: Topic, age_s: float) -> str:
    name = bus.node.resolve_topic_name(topic.name)
    if bus.node.count_publishers(name):
        return f"nothing on {name} for {age_s:.0f} s: its publisher is stopped, of another run, or has other QoS"
    return f"nothing on {name} for {age_s:.0f} s: it has no publisher in this namespace, domain and discovery range"
