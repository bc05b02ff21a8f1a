"""PX4's camera trigger accepts every command, but takes photos only in the one way that it was started with."""

from collections.abc import Iterable, Iterator

from reflex_supervisor.core.payload import BY_DISTANCE, PayloadAction
from reflex_supervisor.core.scenario import Drone, Scenario, Step, Work

TRIGGER_MODE = "TRIG_MODE"
_BY_DISTANCE, _BY_TIME, _ANY = (4, 3), (1,), (4, 1, 2, 3)  # the first of each is what we recommend


def actions_of(scenario: Scenario, drone: Drone) -> Iterator[PayloadAction]:
    """In its own mission, and in every job that it may be given."""
    jobs = (job for job in scenario.jobs or () if drone.takes_jobs and job.airframe in (None, drone.airframe))
    works: tuple[Work, ...] = (drone, *jobs)
    for work in works:
        yield from work.do_first
        yield from (action for step in work.mission if isinstance(step, Step) for action in step.do)


def trigger_trouble(actions: Iterable[PayloadAction], mode: float | None) -> str | None:
    """Why the photos would not be taken. `mode` is None where PX4 does not give it."""
    needs = {modes for action in actions if (modes := _modes_for(action))}
    if not needs:
        return None
    fitting = [one for one in _ANY if all(one in modes for modes in needs)]
    if not fitting:
        return "PX4's camera trigger cannot take photos both by distance and by time; give it work of one kind"
    if mode is None:
        return f"it is to take photos, but gives no {TRIGGER_MODE}; use a PX4 build with the camera trigger"
    if mode not in fitting:
        return f"with {TRIGGER_MODE} {mode:g} it would not take its photos; set that to {fitting[0]} and restart it"
    return None


def _modes_for(action: PayloadAction) -> tuple[int, ...]:
    """None for what goes straight to a MAVLink camera, such as a series or a video."""
    if action.command in BY_DISTANCE and action.param(1) > 0:
        return _BY_DISTANCE
    if action.setting == "interval" and action.param(1) > 0:
        return _BY_TIME
    return _ANY if action.takes_a_photo or (action.setting == "trigger" and action.pause) else ()
