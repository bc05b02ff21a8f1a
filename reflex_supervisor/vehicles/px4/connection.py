"""MAVSDK as a transport: connections, discovery, parameters, and single messages each way.

Its Action plugin is not used. It repeats a command on a timer that Python cannot set, which could outlast the command's
lifetime; its `goto_location` carries no speed and takes the vehicle from whoever is flying it.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterable
from importlib import metadata

import orjson

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.vehicles.px4.packets import Overheard, overhear, token_of
from reflex_supervisor.vehicles.px4.protocol import (
    AUTOPILOT_COMPONENT,
    GROUND_STATION_COMPONENT,
    OUR_SYSTEM,
    Fields,
    Message,
    is_payload_answer,
)

try:
    from mavsdk import Configuration, Mavsdk, MavsdkError, log_subscribe
    from mavsdk.enums import ForwardingOption
    from mavsdk.plugins.mavlink_direct import MavlinkDirect, MavlinkDirectError, MavlinkMessage
    from mavsdk.plugins.param import Param, ParamError, ParamResult
except ImportError:
    found = ", ".join(f"version {package.version}" for package in metadata.distributions(name="mavsdk")) or "none"
    raise RunError(f"the PX4 links need mavsdk 4 (found: {found}); run: pip install 'mavsdk>=4.1,<5'") from None

_ONBOARD_COMPUTER = 191  # a component id
_PARAMETER_ATTEMPTS = 3  # MAVSDK also retries within each

_log = logging.getLogger(__name__)


def _to_log(_level: int, text: str, _file: str | None, _line: int) -> bool:
    _log.debug("mavsdk: %s", text)
    return True  # or MAVSDK prints it on standard output


log_subscribe(_to_log)


class Channel:
    """To one autopilot."""

    def __init__(self, system: object, system_id: int) -> None:
        self.system, self._system_id = system, system_id
        self._direct = MavlinkDirect(system)
        self._parameters = Param(system)
        self.stored_items: dict[int, int] = {}  # by MAV_MISSION_TYPE, as it last counted them
        self.listen(["MISSION_COUNT"], lambda _, told: self.stored_items.update({told["mission_type"]: told["count"]}))

    def listen(self, names: Iterable[str], listener: Callable[[str, Fields], None]) -> None:
        """The listener runs on MAVSDK's thread."""

        def pass_on(message: MavlinkMessage, _: None) -> None:
            if message.system_id == self._system_id:
                name, fields = message.message_name, orjson.loads(message.fields_json)
                if message.component_id == AUTOPILOT_COMPONENT or is_payload_answer(name, fields):
                    listener(name, fields)

        for name in names:
            self._direct.subscribe_message(name, pass_on)

    def send(self, message: Message) -> None:
        """Once, without waiting. A failure is one more lost message."""
        system, component = (0, 0) if message.is_broadcast else (self._system_id, message.component)
        address = {} if message.is_broadcast else {"target_system": system, "target_component": component}
        text = orjson.dumps(message.fields | address).decode()
        try:
            self._direct.send_message(MavlinkMessage(message.name, 0, 0, system, component, text))
        except MavlinkDirectError as error:
            _log.debug("%s to system %d was not sent: %s", message.name, self._system_id, error.result.name)

    def read_parameter(self, name: str, *, whole: bool) -> float | None:
        """Blocks. `whole` is a guess at its type, which saves a round trip. None if the vehicle does not give it."""
        for _ in range(_PARAMETER_ATTEMPTS):
            try:
                return float((self._parameters.get_param_int if whole else self._parameters.get_param_float)(name))
            except ParamError as error:
                whole ^= error.result == ParamResult.WRONG_TYPE
        return None

    def write_parameter(self, name: str, value: float) -> None:
        """Blocks. An int is for a whole parameter. Only reading it back tells whether it worked."""
        try:
            (self._parameters.set_param_int if isinstance(value, int) else self._parameters.set_param_float)(
                name, value
            )
        except ParamError as error:
            _log.debug("%s was not set on system %d: %s", name, self._system_id, error.result.name)


class Connection:
    """One address, with any number of vehicles behind it."""

    def __init__(self, url: str, *, as_ground_station: bool) -> None:
        """PX4 counts a ground station's heartbeat as a live data link, so a mere watcher must not pose as one."""
        component = GROUND_STATION_COMPONENT if as_ground_station else _ONBOARD_COMPUTER
        self._mavsdk = Mavsdk(Configuration.create_manual(OUR_SYSTEM, component, True))
        self._url, self._reopening = url, threading.Thread()
        try:
            self._open()
            # What passes between this and the address is how we send and hear under other ids.
            self._mavsdk.add_any_connection_with_forwarding("raw://", ForwardingOption.ON)
        except MavsdkError as error:
            self.close()
            reason = str(error).rpartition(" ")[2].lower().replace("_", " ")
            raise RunError(
                f"cannot open {url} ({reason}); check the address, and that no other program is using it"
            ) from None

    def revive(self) -> None:
        """For a link that has gone silent. MAVSDK mends the others, but not a serial port that was plugged in again."""
        if self._url.startswith("serial") and not self._reopening.is_alive():
            self._reopening = threading.Thread(target=self._reopen)  # closing a port can block
            self._reopening.start()

    def _reopen(self) -> None:
        self._mavsdk.remove_connection(self._handle)
        with contextlib.suppress(MavsdkError):
            self._open()

    def _open(self) -> None:
        self._handle = self._mavsdk.add_any_connection_with_handle_and_forwarding(self._url, ForwardingOption.ON)

    def listen_in(self, listener: Callable[[Overheard], None]) -> None:
        """To the answers that others get. The listener runs on MAVSDK's thread."""

        def pass_on(packet: bytes) -> None:
            if overheard := overhear(packet):
                listener(overheard)

        self._mavsdk.subscribe_raw_bytes_to_be_sent(pass_on)

    def ask_for_answers_to(self, station: int) -> None:
        """PX4 sends its answers to a ground station on every link on which it has seen that station's id."""
        self._mavsdk.pass_received_raw_bytes(token_of(station))

    def autopilots(self) -> dict[int, object]:
        """Those heard so far, by system id."""
        return {system.get_system_id(): system for system in self._mavsdk.get_systems() if system.has_autopilot()}

    def close(self) -> None:
        if self._reopening.is_alive():
            self._reopening.join()
        self._mavsdk.destroy()
