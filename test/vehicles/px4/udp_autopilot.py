"""The test autopilot on real MAVLink over UDP: in a thread, or as a program that stands in for `px4`."""

import contextlib
import os
import select
import socket
import struct
import sys
import threading
import time

from pymavlink.dialects.v20 import common as mavlink
from vehicles.px4.autopilot import Autopilot

STEP_S = 0.025
_INT32, _REAL32 = mavlink.MAV_PARAM_TYPE_INT32, mavlink.MAV_PARAM_TYPE_REAL32


def pack(codec, name, fields):
    """Fields left out are zero."""
    kind = getattr(mavlink, f"MAVLink_{name.lower()}_message")
    lengths = dict(zip(kind.ordered_fieldnames, kind.array_lengths, strict=True))
    return kind(*(fields.get(key, [0] * lengths[key] if lengths[key] else 0) for key in kind.fieldnames)).pack(codec)


class UdpAutopilot(threading.Thread):
    def __init__(self, autopilot, system_id, port, speed=1.0, listen_port=0):
        super().__init__(daemon=True)
        self.autopilot, self.speed, self.muted = autopilot, speed, False
        self.parameter_writes, self.time_requests = [], 0
        self._system_id, self._peer, self._stopping = system_id, ("127.0.0.1", port), threading.Event()
        self._codec = mavlink.MAVLink(None, system_id, 1)
        self._codec.robust_parsing = True
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", listen_port))

    def run(self):
        with self._socket:
            due_s = time.monotonic()
            while not self._stopping.is_set():
                while select.select([self._socket], [], [], max(0, due_s - time.monotonic()))[0]:
                    for message in self._codec.parse_buffer(self._socket.recv(4096)) or ():
                        self._send(self._answer(message))
                due_s = max(due_s, time.monotonic() - STEP_S) + STEP_S / self.speed
                self._send(self.autopilot.advance(STEP_S))

    def stop(self):
        self._stopping.set()
        self.join()

    def _answer(self, message):
        name, fields, parameters = message.get_type(), message.to_dict(), self.autopilot.parameters
        # Like PX4, it drops what is addressed to another system, unless that is a TIMESYNC.
        if self.muted or (fields.get("target_system", 0) not in (0, self._system_id) and name != "TIMESYNC"):
            fails_it = name in ("COMMAND_LONG", "COMMAND_INT") and self.autopilot.version < (1, 16)
            return [("COMMAND_ACK", {"command": fields["command"], "result": 4})] if fails_it else []
        self.time_requests += name == "TIMESYNC" and fields["tc1"] == 0
        if name.startswith("MISSION_"):
            address = {"target_system": message.get_srcSystem(), "target_component": message.get_srcComponent()}
            address["mission_type"] = fields["mission_type"]
            replies = self._transfer({1: "fence", 2: "rally_points"}[fields["mission_type"]], name, fields)
            late = self.autopilot.late_replies.pop(fields["mission_type"], ())
            late = [(kind, address | reply) for kind, reply in late]
            return late + [(kind, reply | address) for kind, reply in replies]
        if not name.startswith("PARAM_"):
            return self.autopilot.receive(name, fields, message.get_srcSystem())
        if (key := fields["param_id"]) not in parameters:
            return []
        whole = isinstance(parameters[key], int)  # and then it travels as the bytes of a float
        if name == "PARAM_SET":
            self.parameter_writes.append(key)
            (parameters[key],) = struct.unpack("<i" if whole else "<f", struct.pack("<f", fields["param_value"]))
        (value,) = struct.unpack("<f", struct.pack("<i" if whole else "<f", parameters[key]))
        reply = {"param_id": key.encode(), "param_value": value, "param_type": _INT32 if whole else _REAL32}
        return [("PARAM_VALUE", reply | {"param_count": len(parameters), "param_index": list(parameters).index(key)})]

    def _transfer(self, store, name, fields):
        match name:
            case "MISSION_REQUEST_LIST":
                return [("MISSION_COUNT", {"count": len(getattr(self.autopilot, store))})]
            case "MISSION_REQUEST_INT":
                return [("MISSION_ITEM_INT", getattr(self.autopilot, store)[fields["seq"]])]
            case "MISSION_COUNT" | "MISSION_CLEAR_ALL":
                self._expected, self._arriving = fields.get("count", 0), []
            case "MISSION_ITEM_INT":
                self._arriving[fields["seq"] :] = [fields]
            case _:
                return []
        if len(self._arriving) < self._expected:
            return [("MISSION_REQUEST_INT", {"seq": len(self._arriving)})]
        setattr(self.autopilot, store, self._arriving)
        return [("MISSION_ACK", {"type": 0})]

    def _send(self, messages):
        for name, fields in () if self.muted else messages:
            with contextlib.suppress(OSError):
                self._socket.sendto(pack(self._codec, name, fields), self._peer)


def main():
    """Takes what PX4's startup script takes."""
    instance, environment = int(sys.argv[sys.argv.index("-i") + 1]), os.environ
    print("INFO  [init] test autopilot", flush=True)
    if environment.get("FAILING_INSTANCE") == str(instance):
        sys.exit("ERROR [init] gz_bridge failed to start")
    home = [float(environment[f"PX4_HOME_{part}"]) for part in ("LAT", "LON", "ALT")]
    parameters = {key[10:]: float(value) for key, value in environment.items() if key.startswith("PX4_PARAM_")}
    port, listen_port = (int(environment[f"REFLEX_{way}_PORT"]) for way in ("SEND", "LISTEN"))
    speed = float(environment.get("PX4_SIM_SPEED_FACTOR", 1))
    UdpAutopilot(Autopilot(home, parameters), instance + 1, port, speed, listen_port).run()


if __name__ == "__main__":
    main()
