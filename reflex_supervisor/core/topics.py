"""The one table of topics on the control path. Nodes, the recorder and readers all derive from it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from reflex_supervisor.core.frames import Commands, FleetState, Intents, Outlines
from reflex_supervisor.core.records import Amendment, Decision, Event, Order
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.submissions import Receipt, Submission

AnyRecord: TypeAlias = Decision | Event | Order | Amendment | Submission | Receipt
Message: TypeAlias = FleetState | Intents | Commands | Outlines | AnyRecord | RunInfo

RECORDS_KEPT = 5000  # by each publisher of a "log" topic, for a node that starts late


@dataclass(frozen=True)
class Topic:
    """Frames travel as std_msgs/Float64MultiArray, everything else as JSON in std_msgs/String."""

    name: str  # relative to the fleet's namespace
    carries: type[Message]
    delivery: Literal["live", "log", "latched"]  # only the newest matters; every one matters; kept for latecomers


RUN_INFO = Topic("run_info", RunInfo, "latched")
STATE = Topic("fleet/state", FleetState, "live")
TRUTH = Topic("fleet/truth", FleetState, "live")  # only while simulated faults make the state differ from it
INTENT = Topic("fleet/intent", Intents, "live")
COMMAND = Topic("fleet/command", Commands, "live")
VOLUMES = Topic("fleet/volumes", Outlines, "live")
ORDER = Topic("fleet/order", Order, "log")
DECISIONS = Topic("decisions", Decision, "log")
EVENTS = Topic("events", Event, "log")
AMENDMENTS = Topic("fleet/amendment", Amendment, "log")
SUBMISSIONS = Topic("fleet/submission", Submission, "log")  # not recorded: the receipts hold what was taken from it
RECEIPTS = Topic("fleet/receipt", Receipt, "log")

TOPICS = (RUN_INFO, STATE, TRUTH, INTENT, COMMAND, VOLUMES, ORDER, DECISIONS, EVENTS, AMENDMENTS, RECEIPTS)
