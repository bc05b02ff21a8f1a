"""Staged flights for the analysis tests: drones on given paths, and the messages that a run would carry."""

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.core.frames import Commands, FleetState, Header
from reflex_supervisor.core.records import Decision, Event
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.topics import COMMAND, DECISIONS, EVENTS, STATE
from reflex_supervisor.core.vocabulary import Action, Mode, Verdict
from reflex_supervisor.recording.writer import RunWriter


def staged_info(names=("A", "B"), corridors=None, **settings):
    drones = [
        {"name": name, "pad": [40 * index, 0], "mission": ["P", "Q", "R"], "corridor": (corridors or {}).get(name)}
        for index, name in enumerate(names)
    ]
    site = {"size": [400, 300], "waypoints": {"P": [0, 100], "Q": [300, 100], "R": [300, 250]}}
    scenario = Scenario.model_validate({"name": "staged", "loop": True, "map": site, "drones": drones})
    return describe_run(scenario, Settings(**settings))


def straight(x, y, z=45, vx=0, vy=0, vz=0, **columns):
    return lambda t: {"x": x + vx * t, "y": y + vy * t, "z": z + vz * t, "vx": vx, "vy": vy, "vz": vz, **columns}


def frames(info, paths, seconds, topic=STATE):
    """(time, topic, message) for each tick. A path gives a drone's columns at a time."""
    messages = []
    for tick in range(round(seconds * 10) + 1):
        t = tick / 10
        flying = {"time_s": t, "airborne": 1, "mode": Mode.MISSION, "battery": 80}
        state = FleetState.of(*(flying | path(t) for path in paths))
        state.header = Header(info.run_id, 1, tick, t)
        messages.append((t, topic, state))
    return messages


def command(info, t, causes):
    commands = Commands.of(*({"cause": cause} for cause in causes))
    commands.header = Header(info.run_id, 1, round(t * 10), t)
    return t, COMMAND, commands


def event(t, kind, *drones, **detail):
    return t, EVENTS, Event(kind, t, drones, detail)


def decision(t, drone, executed=Action.CONTINUE, verdict=Verdict.ACCEPTED, **fields):
    usual = {"latency_s": 0.5, "asked_s": t - 0.5, "rule": None, "choice": executed, "reply": "{}", "request": "{}"}
    fixed = {"id": round(t * 10), "generation": 1, "tick": round(t * 10), "offered": tuple(Action)}
    return t, DECISIONS, Decision(drone=drone, time_s=t, verdict=verdict, executed=executed, **fixed, **usual | fields)


def in_order(messages):
    return [(topic, message) for _, topic, message in sorted(messages, key=lambda item: item[0])]


def score(info, messages):
    scorekeeper = Scorekeeper(info)
    for topic, message in in_order(messages):
        scorekeeper.observe(topic, message)
    return scorekeeper.summary()


def record(folder, info, messages, killed=False):
    """A run folder. A killed recorder leaves its files unfinished."""
    writer = RunWriter(folder, info)
    for topic, message in in_order(messages):
        writer.write(topic, message)
    if killed:
        writer.flush()
    else:
        writer.close(score(info, messages))
    return folder
