"""A test autopilot with PX4's quirks, free of I/O. test_contract.py holds it to the real thing."""

import math

import numpy as np
import pymap3d

TAKEOFF, HOLD, RETURN, LAND, POSITION = 4 + 256 * 2, 4 + 256 * 3, 4 + 256 * 5, 4 + 256 * 6, 3
ACCEPTED, REJECTED, DENIED, UNSUPPORTED = 0, 1, 2, 3

STOCK = {
    "MPC_XY_VEL_MAX": 12.0, "MPC_XY_CRUISE": 5.0, "MPC_ACC_HOR": 3.0, "MPC_JERK_AUTO": 4.0,
    "MPC_Z_VEL_MAX_UP": 3.0, "MPC_Z_V_AUTO_UP": 3.0, "MPC_Z_VEL_MAX_DN": 1.5, "MPC_Z_V_AUTO_DN": 1.5,
    "MPC_TKO_SPEED": 1.5, "MPC_TKO_RAMP_T": 3.0, "COM_SPOOLUP_TIME": 1.0, "SIH_KDV": 1.0,
    "MPC_LAND_ALT1": 10.0, "MPC_LAND_ALT2": 5.0, "MPC_LAND_ALT3": 1.0, "MPC_LAND_SPEED": 0.7, "MPC_LAND_CRWL": 0.3,
    "RTL_RETURN_ALT": 30.0, "RTL_TYPE": 0, "GF_MAX_HOR_DIST": 0.0, "GF_MAX_VER_DIST": 0.0, "GF_ACTION": 2,
    "NAV_DLL_ACT": 0, "COM_DL_LOSS_T": 10, "COM_DLL_EXCEPT": 0, "NAV_RCL_ACT": 2, "COM_RCL_EXCEPT": 0,
    "COM_RC_IN_MODE": 3, "COM_LOW_BAT_ACT": 0, "COM_FLTT_LOW_ACT": 0, "COM_FLIGHT_UUID": 0,
    "NAV_TRAFF_AVOID": 1, "SDLOG_MODE": 0, "SDLOG_PROFILE": 1, "CAL_ACC0_ID": 1310988,
    "SIM_BAT_DRAIN": 60.0, "SIM_BAT_MIN_PCT": 50.0, "BAT_CRIT_THR": 0.07, "BAT_EMERGEN_THR": 0.05,
    "COM_FAIL_ACT_T": 5.0, "COM_FLT_TIME_MAX": -1, "COM_WIND_MAX": -1.0, "COM_WIND_MAX_ACT": 0, "COM_ARM_ODID": 0,
    "COM_POS_LOW_EPH": -1.0, "COM_POS_LOW_ACT": 3, "COM_GNSSLOSS_ACT": 0, "COM_ACT_FAIL_ACT": 0, "COM_PARACHUTE": 0,
    "COM_IMB_PROP_ACT": 0, "NAV_LTR_LAST_DL": 0, "RTL_LAND_DELAY": 0.0, "EKF2_HGT_REF": 1,
    "RC_MAP_FLTMODE": 0, "RC_MAP_LOITER_SW": 0, "RC_MAP_FLTM_BTN": 0, "TRIG_MODE": 0, "EKF2_RNG_CTRL": 1,
}  # fmt: skip
STREAMS = {
    0: "HEARTBEAT", 1: "SYS_STATUS", 24: "GPS_RAW_INT", 33: "GLOBAL_POSITION_INT",
    87: "POSITION_TARGET_GLOBAL_INT", 242: "HOME_POSITION", 245: "EXTENDED_SYS_STATE",
    65: "RC_CHANNELS", 230: "ESTIMATOR_STATUS", 30: "ATTITUDE",
}  # fmt: skip
BYTES = {  # on the wire, with MAVLink 2's twelve of framing
    "HEARTBEAT": 21, "SYS_STATUS": 55, "GPS_RAW_INT": 64, "GLOBAL_POSITION_INT": 40, "POSITION_TARGET_GLOBAL_INT": 63,
    "HOME_POSITION": 72, "EXTENDED_SYS_STATE": 14, "RC_CHANNELS": 54, "ESTIMATOR_STATUS": 54, "TIMESYNC": 30,
    "COMMAND_ACK": 22, "COMMAND_INT": 47, "COMMAND_LONG": 45, "AUTOPILOT_VERSION": 90, "ATTITUDE": 40,
}  # fmt: skip
NORMAL_MODE_BYTES = 2300  # a second, in the streams of a stock port that the link has no use for
HEARTBEAT_LINGERS_S = 2.5
LINK = 245  # the system id of the link under test


class Autopilot:
    """Positions are metres east, north and up from where it was switched on."""

    def __init__(self, home, parameters=(), boot_s=0.0):
        self.origin, self.parameters = home, dict(STOCK)
        self.parameters |= {name: type(STOCK[name])(value) for name, value in dict(parameters).items() if name in STOCK}
        self.position, self.home = np.zeros(3), np.zeros(3)
        self.commands = []  # every one received: time, id, fields
        self.refusals = {}  # by command id: how many more to reject
        self.has_fix, self.accuracy_m, self.battery_report = True, 0.5, None
        self.version, self.signs, self.error_tones = (1, 18, 0, 255), False, 0
        self.height_bias_m = self.geoid_m = 0.0
        self.port_rate, self.other_bytes = math.inf, 0  # MAV_0_RATE, and what else the port's mode streams
        self.stopped = set()  # streams that have died
        self.pulses_us = {}  # of its transmitter, by channel
        self.fence, self.rally_points = [], []  # MISSION_ITEM_INT
        self.late_replies = {}  # of an earlier transfer, by the MAV_MISSION_TYPE whose first answer they precede
        self.restart(boot_s)

    def restart(self, boot_s=0.0):
        self.time_s = self.heard_s = boot_s
        self.velocity, self._acceleration = np.zeros(3), np.zeros(3)
        self.armed = self.airborne = self.failsafe = False
        self.mode, self.target, self.speed, self.battery = HOLD, None, None, 100.0
        self._armed_s = self._grounded_s = 0.0
        self._return_m, self.streams_aircraft = 0.0, False
        self._stations, self._fired, self._pending = set(), set(), None
        self.periods_s = dict.fromkeys(STREAMS.values(), 1.0)
        self._due_s = dict.fromkeys(STREAMS.values(), 0.0)

    def receive(self, name, fields, sender=LINK, on_this_link=True):
        """Returns the replies that go out on this link: none for a station that was never seen on it."""
        if on_this_link:
            self._stations.add(sender)
        replies = self._answer(name, fields) if name == "HEARTBEAT" or not self.signs else []
        addressed = [
            (kind, reply | {"target_system": sender} if kind == "COMMAND_ACK" else reply) for kind, reply in replies
        ]
        return addressed if sender in self._stations else []

    def _answer(self, name, fields):
        if name == "HEARTBEAT" and fields["type"] == 6:
            self.heard_s = self.time_s
        if name == "RC_CHANNELS_OVERRIDE":
            self.pulses_us = {channel: fields[f"chan{channel}_raw"] for channel in range(1, 9)}
        if name == "TIMESYNC" and fields["tc1"] == 0:
            return [("TIMESYNC", {"tc1": round(self.time_s * 1e9) + 1, "ts1": fields["ts1"]})]
        if name == "ADSB_VEHICLE" and self.streams_aircraft:  # from its receiver
            return [(name, fields | {"callsign": b""})]
        if name not in ("COMMAND_LONG", "COMMAND_INT"):
            return []
        command = fields["command"]
        self.commands.append((self.time_s, command, fields))
        if self.refusals.get(command):
            self.refusals[command] -= 1
            return [("COMMAND_ACK", {"command": command, "result": REJECTED})]
        replies = [("COMMAND_ACK", {"command": command, "result": self._obey(command, fields)})]
        wanted = {0: "HEARTBEAT", 148: "AUTOPILOT_VERSION"}.get(fields["param1"]) if command == 512 else None
        return replies + self._report(wanted)

    def advance(self, step_s):
        """Returns the telemetry that is due."""
        self.time_s += step_s
        if self.armed:
            self._fly(step_s)
            self._watch(step_s)
        due = [name for name, due_s in self._due_s.items() if due_s <= self.time_s + 1e-9]
        asked = self.other_bytes + sum(BYTES[name] / period_s for name, period_s in self.periods_s.items())
        for name in due:  # a port that is too slow stretches every stream but the heartbeat alike
            stretch = 1 if name == "HEARTBEAT" else max(1, asked / self.port_rate)
            self._due_s[name] = max(self._due_s[name] + self.periods_s[name] * stretch, self.time_s)
        return [message for name in due if name not in self.stopped for message in self._report(name)]

    def switch(self, mode):
        """Asking for the present mode changes nothing: Hold does not stop a goto."""
        if mode == self.mode:
            return
        self.mode, self.speed = mode, None
        speed = np.hypot(*self.velocity[:2])
        self.target = self.position + self.velocity * [1, 1, 0] * (speed / (2 * self.parameters["MPC_ACC_HOR"]) + 0.6)
        self._return_m = max(self.position[2], self.home[2] + self.parameters["RTL_RETURN_ALT"])
        if mode == LAND:
            self.target[2] = -self.origin[2]

    def _obey(self, command, fields):
        first, second = fields["param1"], fields["param2"]
        match command:
            case 192:
                return self._reposition(fields)
            case 400:
                return self._arm(bool(first))
            case 22 if self.mode != TAKEOFF:  # a second height is acknowledged and ignored
                self.switch(TAKEOFF)
                self.target = self._local(fields)
            case 21 | 20:
                self.switch(LAND if command == 21 else RETURN)
            case 176:
                self.failsafe, self._pending = False, None
                self.switch(int(second + 256 * fields["param3"]))
            case 511 if first in STREAMS and first != 0:
                name = STREAMS[first]
                self.periods_s[name], self._due_s[name] = (
                    second / 1e6,
                    min(self._due_s[name], self.time_s + second / 1e6),
                )
            case 511 if first == 246:
                self.streams_aircraft = second > 0
            case 22 | 512 | 195 | 206 | 211:  # the last three are for its gimbal, camera and gripper
                pass
            case _:
                return UNSUPPORTED
        return ACCEPTED

    def _reposition(self, fields):
        is_old = self.version < (1, 18)  # and calls a target without the change-mode flag unsupported
        self.error_tones += not fields["param2"] and (is_old or self.mode != HOLD)
        if self.mode != HOLD and not fields["param2"]:
            return UNSUPPORTED if is_old else DENIED
        if "x" not in fields:  # Pause, which names no place
            self.mode = None
            self.switch(HOLD)
            return ACCEPTED
        speed = fields["param1"] if self.mode == HOLD else None  # entering the mode resets it
        self.switch(HOLD)
        target, fence_m = self._local(fields), self.parameters["GF_MAX_HOR_DIST"] or math.inf
        if self.armed and np.hypot(*(target - self.home)[:2]) <= fence_m:  # otherwise accepted, and dropped
            self.target, self.speed = target, speed
        return UNSUPPORTED if is_old and not fields["param2"] else ACCEPTED

    def _arm(self, armed):
        if armed == self.armed:
            return ACCEPTED
        if self.airborne or (armed and (self.mode in (LAND, RETURN) or not self.has_fix)):
            return REJECTED
        self.armed, self._armed_s, self._grounded_s = armed, self.time_s, 0.0
        self.target = self.target if self.mode == TAKEOFF else None
        if armed:
            self.home = self.position + np.array([0.1, 0, 0])  # as the estimator has it
        else:
            self.mode, self.battery = HOLD, 100.0
            self.failsafe, self._fired, self._pending = False, set(), None
            self.parameters["COM_FLIGHT_UUID"] += 1
        return ACCEPTED

    def _watch(self, step_s):
        p = self.parameters
        self.battery = max(p["SIM_BAT_MIN_PCT"], self.battery - 100 * step_s / p["SIM_BAT_DRAIN"])
        self._watch_failsafes()
        self._grounded_s = 0.0 if self.airborne else self._grounded_s + step_s
        if self._grounded_s > (2 if self.mode in (LAND, RETURN) else 10):
            self._arm(False)
        if self.mode == TAKEOFF and self.airborne and abs(self.target[2] - self.position[2]) < 0.8:
            self.mode = HOLD

    def _watch_failsafes(self):
        """Each first holds for COM_FAIL_ACT_T, which does not stop a goto."""
        p = self.parameters
        is_cut = self.time_s - self.heard_s > HEARTBEAT_LINGERS_S + p["COM_DL_LOSS_T"] and self.mode != LAND
        for cause, holds, action in (
            ("link", is_cut, {1: HOLD, 2: RETURN, 3: LAND}.get(p["NAV_DLL_ACT"])),
            ("battery", self.battery < 100 * p["BAT_CRIT_THR"], {2: LAND, 3: RETURN}.get(p["COM_LOW_BAT_ACT"])),
            ("time", 0 < p["COM_FLT_TIME_MAX"] < self.time_s - self._armed_s, RETURN),
        ):
            if holds and action and cause not in self._fired:
                self._fired.add(cause)
                self.failsafe, self._pending = True, (self.time_s + p["COM_FAIL_ACT_T"], action)
                self.switch(HOLD)
        if self._pending and self.time_s >= self._pending[0]:
            self.switch(self._pending[1])
            self._pending = None

    def _wanted_velocity(self):
        p = self.parameters
        if self.mode == RETURN and self.position[2] > self._return_m - 0.8:
            self.target[:2] = self.home[:2]
        overhead = np.hypot(*(self.home - self.position)[:2]) < 1
        if self.mode == RETURN:
            self.target[2] = -self.origin[2] if overhead or self.target[2] < self.home[2] else self._return_m
        offset = self.target - self.position
        distance = max(np.hypot(*offset[:2]), 1e-9)

        def stoppable(metres, acceleration):
            lag_s = 2 * acceleration / p["MPC_JERK_AUTO"]
            return acceleration * (math.sqrt(lag_s**2 + 2 * metres / acceleration) - lag_s)

        speed = min(self.speed or p["MPC_XY_CRUISE"], p["MPC_XY_VEL_MAX"], stoppable(distance, p["MPC_ACC_HOR"]))
        if offset[2] > 0:
            vertical = min(p["MPC_Z_V_AUTO_UP"], stoppable(offset[2], 4))
        else:
            heights, rates = (p["MPC_LAND_ALT2"], p["MPC_LAND_ALT1"]), (p["MPC_LAND_SPEED"], p["MPC_Z_V_AUTO_DN"])
            fastest = rates[1] if self.mode == HOLD else np.interp(self.position[2], heights, rates)
            vertical = -min(fastest, stoppable(-offset[2], 3))
        return np.array([*(offset[:2] * speed / distance), vertical])

    def _fly(self, step_s):
        spooled = self.time_s - self._armed_s > self.parameters["COM_SPOOLUP_TIME"]
        self.airborne |= self.mode == TAKEOFF and spooled
        if not self.airborne:
            return
        # All axes reach the wanted velocity together, so each takes as long as the slowest.
        change = self._wanted_velocity() - self.velocity
        limit, jerk = self.parameters["MPC_ACC_HOR"], self.parameters["MPC_JERK_AUTO"]
        blend_s = max(limit / jerk / 2, *(np.abs(change) / [limit, limit, 4 if change[2] > 0 else 3]))
        self._acceleration += np.clip(change / blend_s - self._acceleration, -jerk * step_s, jerk * step_s)
        self.velocity += self._acceleration * step_s
        self.position += self.velocity * step_s
        if self.position[2] < 0:
            self.position[2] = 0
            if self.mode in (LAND, RETURN):
                self.airborne, self.velocity, self._acceleration = False, np.zeros(3), np.zeros(3)

    def _local(self, fields):
        east, north, _ = pymap3d.geodetic2enu(fields["x"] / 1e7, fields["y"] / 1e7, self.origin[2], *self.origin)
        return np.array([east, north, fields["z"] - self.origin[2] - self.height_bias_m])

    def _global(self, place):
        latitude, longitude, _ = pymap3d.enu2geodetic(place[0], place[1], 0, *self.origin)
        return (
            round(latitude * 1e7),
            round(longitude * 1e7),
            float(np.float32(self.origin[2] + place[2] + self.height_bias_m)),
        )

    def _report(self, name):
        stamp = {"time_boot_ms": int(self.time_s * 1e3)}
        match name:
            case "HEARTBEAT":
                status = (5 if self.failsafe else 4) if self.armed else (3 if self.has_fix else 0)
                modes = {"base_mode": 1 + 128 * self.armed, "custom_mode": self.mode << 16}
                return [(name, {"type": 2, "autopilot": 12, "system_status": status, **modes})]
            case "GLOBAL_POSITION_INT" if self.has_fix:
                (lat, lon, alt), (east, north, up) = self._global(self.position), map(int, self.velocity * 100)
                return [
                    (name, stamp | {"lat": lat, "lon": lon, "alt": int(alt * 1e3), "vx": north, "vy": east, "vz": -up})
                ]
            case "POSITION_TARGET_GLOBAL_INT" if self.armed and self.target is not None and self.mode != POSITION:
                lat, lon, alt = self._global(self.target)
                return [(name, stamp | {"lat_int": lat - lat % 2, "lon_int": lon, "alt": alt})]
            case "HOME_POSITION" if self.has_fix:
                lat, lon, alt = self._global(self.home)
                return [(name, {"latitude": lat, "longitude": lon, "altitude": int(alt * 1e3)})]
            case "EXTENDED_SYS_STATE":
                return [(name, {"landed_state": 2 if self.airborne else 1})]
            case "SYS_STATUS":
                return [(name, {"battery_remaining": self.battery_report or math.ceil(self.battery)})]
            case "GPS_RAW_INT":
                accuracy, altitude = int(self.accuracy_m * 1e3), int((self.origin[2] + self.position[2]) * 1e3)
                heights = {"alt": altitude, "alt_ellipsoid": altitude + int(self.geoid_m * 1e3)}
                return [(name, {"fix_type": 3 * self.has_fix, "h_acc": accuracy, "v_acc": accuracy, **heights})]
            case "ATTITUDE":
                return [(name, {"time_boot_ms": int(self.time_s * 1e3), "roll": 0.1, "pitch": -0.2, "yaw": 0.0})]
            case "ESTIMATOR_STATUS":
                return [(name, {"pos_horiz_accuracy": 0.2, "pos_vert_accuracy": 0.3})]
            case "RC_CHANNELS" if self.pulses_us:
                return [(name, {f"chan{channel}_raw": pulse_us for channel, pulse_us in self.pulses_us.items()})]
            case "AUTOPILOT_VERSION":
                return [(name, {"flight_sw_version": int.from_bytes(bytes(self.version)), "capabilities": 8196})]
        return []
