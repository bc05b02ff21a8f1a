"""The closed sets that the layers speak in. Recordings store the numbers, so members are only ever appended."""

from enum import IntEnum, StrEnum

TICK_S = 0.1
NOBODY = -1  # in a column that holds a drone's or a zone's index
WAYPOINT_RADIUS_M = 3.0
ZONE_RADIUS_M = 5.0  # a touchdown farther than this from every zone is off site
CONTACT_M = 4.0  # closer than this, horizontally and vertically, is a collision
PARKED_GAP_M = 5.0  # what a drone keeps from a parked one
ROUNDNESS = 1.005  # outlines are polygons: places must be this much more than a gap apart for theirs to be
READINGS_KEPT = 10
READINGS_TO_TRUST = 3  # an obstruction never reads clear this many times running
CONTINGENCY_S = 30.0  # after this much silence from above, a drone lands


class Mode(IntEnum):
    IDLE = 0
    TAKEOFF = 1
    MISSION = 2
    HOLD = 3
    RETURN_HOME = 4
    DIVERT = 5
    LANDING = 6
    LANDED = 7
    CHARGING = 8
    CRASHED = 9
    FLYING = 10  # an imported log does not say in which of these modes


class Verb(IntEnum):
    """The one vehicle interface."""

    NONE = 0  # nothing new: the drone finishes its last command
    STAY = 1  # on the ground: be disarmed. Ignored in the air
    TAKEOFF = 2  # arm, and climb straight up to z
    GOTO = 3  # fly to x, y, z at no more than `speed`, and stop there. Ignored on the ground
    LAND = 4  # descend over x, y to the ground, and disarm
    AUTOPILOT_RETURN = 5  # hand over to the autopilot's own return
    READMIT = 6  # take it back from its pilot or failsafe, if it hovers or is disarmed


class Standing(IntEnum):
    """The operator's order that stands for a drone."""

    STANDBY = 0  # nothing may arm it
    FLY = 1
    HOLD = 2
    RETURN_HOME = 3
    LAND = 4
    AUTOPILOT_RETURN = 5
    TAKEOFF = 6  # FLY until it has left the ground, and then HOLD
    FLY_ONCE = 7  # FLY until it next lands, and then STANDBY


CLEARED = (Standing.FLY, Standing.TAKEOFF, Standing.FLY_ONCE)  # to arm


class Cause(IntEnum):
    """Why a command differs from the intent."""

    NONE = 0
    TRAFFIC = 1
    FENCE = 2
    ENERGY = 3  # it must land now
    OPERATOR = 4
    STALE_STATE = 5
    STALE_INTENT = 6
    REBUILDING = 7
    NONCONFORMING = 8
    GIVING_ROOM = 9
    PILOTED = 10
    UNAFFORDABLE = 11  # the battery would not cover a landing from there
    CONTACT = 12  # it keeps out of a contact's path
    GROUND_TAKEN = 13  # another drone stands on the ground there, or may have to land on it
    OUT_OF_REACH = 14  # it would not get there before a lost link lands it
    OBSTRUCTED = 15  # its corridor does not read clear
    UNCERTAIN = 16  # its position is known too poorly to fly on
    TERRAIN = 17  # the way would take it too near the ground or an obstacle, or above the ceiling
    NO_LANDING = 18  # it could not land there
    HEIGHT_LIMIT = 19  # it wished for a height below the floor or above the ceiling


class Action(StrEnum):
    """What a model may choose."""

    CONTINUE = "CONTINUE"
    HOLD = "HOLD"
    SLOW_FOR_TRAFFIC = "SLOW_FOR_TRAFFIC"
    CHANGE_LEVEL = "CHANGE_LEVEL"
    USE_ALT_1 = "USE_ALT_1"
    USE_ALT_2 = "USE_ALT_2"
    RETURN_HOME = "RETURN_HOME"
    LAND_AT_SITE = "LAND_AT_SITE"
    ABSTAIN = "ABSTAIN"
    TURN_LEFT = "TURN_LEFT"
    TURN_RIGHT = "TURN_RIGHT"
    SPEED_UP = "SPEED_UP"
    SLOW_DOWN = "SLOW_DOWN"
    SCAN = "SCAN"
    RETREAT = "RETREAT"
    # Only where the model is in charge. A number is a place in that request's list, not a zone's or a job's own.
    CLIMB = "CLIMB"
    DESCEND = "DESCEND"
    GO_AROUND = "GO_AROUND"
    MAKE_WAY = "MAKE_WAY"
    TAKE_OFF = "TAKE_OFF"
    CHARGE_AT_1 = "CHARGE_AT_1"
    CHARGE_AT_2 = "CHARGE_AT_2"
    CHARGE_AT_3 = "CHARGE_AT_3"
    CHARGE_AT_4 = "CHARGE_AT_4"
    TAKE_JOB_1 = "TAKE_JOB_1"
    TAKE_JOB_2 = "TAKE_JOB_2"
    TAKE_JOB_3 = "TAKE_JOB_3"
    TAKE_JOB_4 = "TAKE_JOB_4"
    TAKE_JOB_5 = "TAKE_JOB_5"
    TAKE_JOB_6 = "TAKE_JOB_6"
    TAKE_JOB_7 = "TAKE_JOB_7"
    TAKE_JOB_8 = "TAKE_JOB_8"
    TAKE_JOB_9 = "TAKE_JOB_9"
    TAKE_JOB_10 = "TAKE_JOB_10"
    TAKE_JOB_11 = "TAKE_JOB_11"
    TAKE_JOB_12 = "TAKE_JOB_12"


class Verdict(StrEnum):
    ACCEPTED = "ACCEPTED"
    OVERRIDDEN = "OVERRIDDEN"
    REJECTED = "REJECTED"
    FALLBACK = "FALLBACK"
    DISCARDED = "DISCARDED"  # the epoch changed while the model thought: logged, but no decision was made
