"""Carries one vehicle's payload actions over a link that loses messages."""

from collections.abc import Iterator
from dataclasses import dataclass

from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.core.payload import PayloadAction
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.protocol import Message, Result

ATTEMPTS = 6
_RETRY_S = 0.4  # plus the round trip
_PER_TICK = 2  # PX4's camera trigger reads one command every 50 ms
_IN_PROGRESS = 5  # MAV_RESULT
_MOST_WAITING = 200
_AIM = "DO_GIMBAL_MANAGER_PITCHYAW"
_TAKE_THE_GIMBAL = PayloadAction(command="DO_GIMBAL_MANAGER_CONFIGURE", params=(-2, -2, -1, -1))


@dataclass
class _Waiting:
    action: PayloadAction
    attempts: int = 0
    sent_s: float = NEVER_S


class PayloadSender:
    """Sends at once, and again until answered. An answer names only its command, so those of one kind take turns."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._waiting: list[_Waiting] = []
        self._troubles: list[str] = []
        self._silent: set[str] = set()  # commands that nothing aboard answers, which are then sent only once

    def add(self, action: PayloadAction) -> None:
        if action.command == _AIM:  # PX4 obeys only whoever has control, and a plan gives that to the autopilot
            self.add(_TAKE_THE_GIMBAL)
        if action.setting:  # a repeat of the older one could arrive after this
            self._waiting = [
                old for old in self._waiting if not (old.attempts and old.action.setting == action.setting)
            ]
        self._waiting = [*self._waiting[-_MOST_WAITING:], _Waiting(action)]

    def answer(self, command: int, result: int) -> None:
        for waiting in self._waiting:
            if waiting.attempts and protocol.payload_command(waiting.action) == command:
                self._silent.discard(waiting.action.command)
                if result == Result.TEMPORARILY_REJECTED and waiting.attempts < ATTEMPTS:
                    return
                self._waiting.remove(waiting)
                if result not in (Result.ACCEPTED, _IN_PROGRESS):
                    reason = Result(result).name if result in set(Result) else f"result {result}"
                    self._troubles.append(f"{waiting.action.command} was refused: {reason}")
                return

    def step(self, now_s: float, round_trip_s: float) -> list[Message]:
        """Call it only while the vehicle is heard, so that a cut link uses up no attempts."""
        messages: list[Message] = []
        for waiting in list(self._first_of_each_kind()):
            name = waiting.action.command
            if now_s - waiting.sent_s < _RETRY_S + round_trip_s or len(messages) == _PER_TICK:
                continue
            if waiting.attempts < (1 if name in self._silent else ATTEMPTS):
                messages.append(protocol.payload(waiting.action, self._origin, waiting.attempts))
                waiting.attempts, waiting.sent_s = waiting.attempts + 1, now_s
                continue
            self._waiting.remove(waiting)
            if name not in self._silent:
                self._silent.add(name)
                self._troubles.append(f"nothing aboard answers {name}; check that the payload is set up and powered")
        return messages

    def take_troubles(self) -> list[str]:
        troubles, self._troubles = self._troubles, []
        return troubles

    def _first_of_each_kind(self) -> Iterator[_Waiting]:
        seen: set[object] = set()
        for waiting in self._waiting:
            kinds = {protocol.payload_command(waiting.action), waiting.action.setting} - {None}
            if not kinds & seen and not (waiting.action.command == _AIM and _TAKE_THE_GIMBAL.setting in seen):
                yield waiting
            seen |= kinds
