"""The MAVLink mission commands that the importer knows. It refuses any other, which might move the vehicle."""

from enum import IntEnum

from reflex_supervisor.core.payload import PAYLOAD_COMMANDS


class FlightCommand(IntEnum):
    """Commands that shape the flight."""

    NAV_WAYPOINT = 16
    NAV_LOITER_UNLIM = 17
    NAV_LOITER_TURNS = 18
    NAV_LOITER_TIME = 19
    NAV_RETURN_TO_LAUNCH = 20
    NAV_LAND = 21
    NAV_TAKEOFF = 22
    NAV_LOITER_TO_ALT = 31
    NAV_ROI = 80
    NAV_SPLINE_WAYPOINT = 82
    NAV_DELAY = 93
    CONDITION_DELAY = 112
    CONDITION_DISTANCE = 114
    CONDITION_YAW = 115
    DO_JUMP = 177
    DO_CHANGE_SPEED = 178
    DO_SET_ROI = 201
    DO_JUMP_TAG = 601
    CONDITION_GATE = 4501


class Marker(IntEnum):
    """Commands that change nothing in the flight. `screening` lets only their harmless forms through."""

    NOTHING = -1  # stands in for a dropped item, which a jump may lead to
    DO_SET_HOME = 179
    DO_RETURN_PATH_START = 188
    DO_LAND_START = 189
    DO_FENCE_ENABLE = 207
    COMPONENT_ARM_DISARM = 400
    JUMP_TAG = 600


class Boundary(IntEnum):
    """Rows of Mission Planner's fence and rally files."""

    NAV_FENCE_RETURN_POINT = 5000
    NAV_FENCE_POLYGON_VERTEX_INCLUSION = 5001
    NAV_FENCE_POLYGON_VERTEX_EXCLUSION = 5002
    NAV_FENCE_CIRCLE_INCLUSION = 5003
    NAV_FENCE_CIRCLE_EXCLUSION = 5004
    NAV_RALLY_POINT = 5100


# The commands at which the vehicle goes somewhere.
MOVES = frozenset(
    command
    for command in FlightCommand
    if command.name.startswith("NAV") and command not in (FlightCommand.NAV_ROI, FlightCommand.NAV_DELAY)
)
PAYLOAD_NAMES = {number: name for name, number in PAYLOAD_COMMANDS.items()}
# What a VTOL's commands come to when it never leaves its hover.
AS_MULTICOPTER = {84: FlightCommand.NAV_TAKEOFF, 85: FlightCommand.NAV_LAND, 3000: Marker.NOTHING}

_OTHERS = {
    30: "NAV_CONTINUE_AND_CHANGE_ALT",
    34: "DO_ORBIT",
    36: "NAV_ARC_WAYPOINT",
    84: "NAV_VTOL_TAKEOFF",
    85: "NAV_VTOL_LAND",
    92: "NAV_GUIDED_ENABLE",
    94: "NAV_PAYLOAD_PLACE",
    113: "CONDITION_CHANGE_ALT",
    176: "DO_SET_MODE",
    185: "DO_FLIGHTTERMINATION",
    186: "DO_CHANGE_ALTITUDE",
    192: "DO_REPOSITION",
    198: "DO_SET_ROI_SYSID",
    208: "DO_PARACHUTE",
    212: "DO_AUTOTUNE_ENABLE",
    215: "DO_SET_RESUME_REPEAT_DIST",
    218: "DO_AUX_FUNCTION",
    3000: "DO_VTOL_TRANSITION",
}
_NAMES = _OTHERS | PAYLOAD_NAMES | {command.value: command.name for command in (*FlightCommand, *Marker)}


def name_of(command: int) -> str:
    return _NAMES.get(command, f"MAV_CMD_{command}")
