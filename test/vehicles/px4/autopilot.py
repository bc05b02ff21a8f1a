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
    "SIM_BAT_DRAIN": 60.0, "SIM_BAT_MIN_PCT": 50.0,
}  # fmt: skip
STREAMS = {
    0: "HEARTBEAT", 1: "SYS_STATUS", 24: "GPS_RAW_INT", 33: "GLOBAL_POSITION_INT",
    87: "POSITION_TARGET_GLOBAL_INT", 242: "HOME_POSITION", 245: "EXTENDED_SYS_STATE",
}  # fmt: skip


class Autopilot:
    """Positions are metres east, north and up from where it was switched on."""

    def __init__(self, home, parameters=(), boot_s=0.0):
        self.origin, self.parameters = home, dict(STOCK)
        self.parameters |= {name: type(STOCK[name])(value) for name, value in dict(parameters).items() if name in STOCK}
        self.position, self.home = np.zeros(3), np.zeros(3)
        self.commands = []  # every one received: time, id, fields
        self.refusals = {}  # by command id: how many more to reject
        self.has_fix, self.accuracy_m, self.battery_report = True, 0.5, None
        self.restart(boot_s)

    def restart(self, boot_s=0.0):
        self.time_s = self.heard_s = boot_s
        self.velocity, self._acceleration = np.zeros(3), np.zeros(3)
        self.armed = self.airborne = self.failsafe = False
        self.mode, self.target, self.speed, self.battery = HOLD, None, None, 100.0
        self._armed_s = self._grounded_s = 0.0
        self._return_m, self.streams_aircraft = 0.0, False
        self.periods_s = dict.fromkeys(STREAMS.values(), 1.0)
        self._due_s = dict.fromkeys(STREAMS.values(), 0.0)

    def receive(self, name, fields):
        """Returns the replies."""
        if name == "HEARTBEAT" and fields["type"] == 6:
            self.heard_s, self.failsafe = self.time_s, False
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
        return replies + (self._report("HEARTBEAT") if command == 512 and fields["param1"] == 0 else [])

    def advance(self, step_s):
        """Returns the telemetry that is due."""
        self.time_s += step_s
        if self.armed:
            self._fly(step_s)
            self._watch(step_s)
        due = [name for name, due_s in self._due_s.items() if due_s <= self.time_s + 1e-9]
        for name in due:
            self._due_s[name] = max(self._due_s[name] + self.periods_s[name], self.time_s)
        return [message for name in due for message in self._report(name)]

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
                self.switch(int(second + 256 * fields["param3"]))
            case 511 if first in STREAMS and first != 0:
                self.periods_s[STREAMS[first]], self._due_s[STREAMS[first]] = second / 1e6, 0.0
            case 511 if first == 246:
                self.streams_aircraft = True
            case 22 | 512:
                pass
            case _:
                return UNSUPPORTED
        return ACCEPTED

    def _reposition(self, fields):
        if self.mode != HOLD and not fields["param2"]:
            return DENIED
        speed = fields["param1"] if self.mode == HOLD else None  # entering the mode resets it
        self.switch(HOLD)
        target, fence_m = self._local(fields), self.parameters["GF_MAX_HOR_DIST"] or math.inf
        if self.armed and np.hypot(*(target - self.home)[:2]) <= fence_m:  # otherwise accepted, and dropped
            self.target, self.speed = target, speed
        return ACCEPTED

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
            self.parameters["COM_FLIGHT_UUID"] += 1
        return ACCEPTED

    def _watch(self, step_s):
        p = self.parameters
        self.battery = max(p["SIM_BAT_MIN_PCT"], self.battery - 100 * step_s / p["SIM_BAT_DRAIN"])
        if p["NAV_DLL_ACT"] and self.time_s - self.heard_s > p["COM_DL_LOSS_T"] and not self.failsafe:
            self.failsafe = True
            self.switch({1: HOLD, 2: RETURN, 3: LAND}[p["NAV_DLL_ACT"]])
        self._grounded_s = 0.0 if self.airborne else self._grounded_s + step_s
        if self._grounded_s > (2 if self.mode in (LAND, RETURN) else 10):
            self._arm(False)
        if self.mode == TAKEOFF and self.airborne and abs(self.target[2] - self.position[2]) < 0.8:
            self.mode = HOLD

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
        return np.array([east, north, fields["z"] - self.origin[2]])

    def _global(self, place):
        latitude, longitude, _ = pymap3d.enu2geodetic(place[0], place[1], 0, *self.origin)
        return round(latitude * 1e7), round(longitude * 1e7), float(np.float32(self.origin[2] + place[2]))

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
                accuracy = int(self.accuracy_m * 1e3)
                return [(name, {"fix_type": 3 * self.has_fix, "h_acc": accuracy, "v_acc": accuracy})]
        return []
