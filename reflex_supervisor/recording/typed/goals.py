"""A planner's goals, and what came of them, as the messages that a planner sends and hears."""

import math

from reflex_supervisor.core.goals import Goal, GoalKind, GoalState, GoalStatus
from reflex_supervisor.recording.typed import messages as ros
from reflex_supervisor.recording.typed.messages import RosMessage
from reflex_supervisor.recording.typed.names import MAP_FRAME

_LEVELS = {
    GoalState.REFUSED: ros.DiagnosticStatus.ERROR,
    GoalState.STALE: ros.DiagnosticStatus.STALE,
    **dict.fromkeys((GoalState.WAITING, GoalState.CUT_SHORT), ros.DiagnosticStatus.WARN),
}


def goal_message(stamp: RosMessage, goal: Goal, height: float) -> tuple[str, RosMessage] | None:
    """With its topic. A point without a height is drawn at the drone's."""
    header = ros.RosHeader(stamp, MAP_FRAME)
    poses = [ros.pose_at(stamp, x, y, height if z is None else z, goal.heading) for x, y, z in goal.points]
    if goal.kind is GoalKind.VELOCITY and not goal.fault:
        turn = ros.Vector3(0.0, 0.0, -math.radians(goal.turn_rate))
        return "cmd_vel", ros.TwistStamped(header, ros.Twist(ros.Vector3(*goal.velocity), turn))
    if not poses:
        return None
    return ("path", ros.RosPath(header, poses)) if goal.kind is GoalKind.PATH else ("goal_pose", poses[-1])


def goal_status(status: GoalStatus) -> RosMessage:
    values = {"state": status.state, "kind": status.kind, "source": status.source, "waits_for": status.waits_for}
    asked = dict(zip("xyz", status.target or (None, None, None), strict=True))
    pairs = [ros.KeyValue(key, "" if value is None else str(value)) for key, value in (*values.items(), *asked.items())]
    level = _LEVELS.get(status.state, ros.DiagnosticStatus.OK)
    return ros.DiagnosticStatus(level, status.drone, status.message, status.drone, pairs)
