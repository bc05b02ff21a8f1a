"""Flies one seed of a survey: an experiment that looks for harm on many sites, instead of comparing its arms."""

from typing import Any

import numpy as np

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.challenge.flights import (
    FOR_GOOD_S,
    cut_links,
    fly_watched,
    minutes_to_run_low,
    repeat_command,
    round_up_minutes,
)
from reflex_supervisor.challenge.outcome import Measure, Outcome
from reflex_supervisor.challenge.watch import WatchedFleet
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import Commands
from reflex_supervisor.core.ports import VehicleOutput
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import override
from reflex_supervisor.experiments.experiment import Trial
from reflex_supervisor.runtime.loop import TICKS_PER_SECOND

CUTS_PER_FLIGHT = 5
CUT_EVERY = 5  # seeds, in a survey of both kinds
PATIENCE_S = 600  # for the next drone's first mission, or two full batteries if that is longer
LONGEST_MINUTES = 600


def fly_survey(trial: Trial) -> dict[str, Any]:
    """Either `refused`, with the cause, or `flights`."""
    try:
        scenario = trial.from_file or load_scenario(trial.scenario, trial.settings)
    except InputError as error:
        return {"refused": str(error), "command": repeat_command(trial.scenario, trial.settings)}
    cuts = trial.survey == "link_cuts" or (trial.survey == "sites_and_cuts" and trial.settings.seed % CUT_EVERY == 0)
    flights = [] if trial.survey == "link_cuts" else _fly_site(trial, scenario)
    return {"flights": flights + (_cut_links(trial, scenario) if cuts else [])}


def _minutes(trial: Trial, scenario: Scenario) -> float:
    return trial.settings.minutes if "minutes" in trial.settings.model_fields_set else minutes_to_run_low(scenario)


def _fly_site(trial: Trial, scenario: Scenario) -> list[dict[str, Any]]:
    """Under a model that means well, the flight goes on for as long as the queue for a first mission moves."""
    settings, least_s = trial.settings, 60 * _minutes(trial, scenario)
    means_well = settings.model not in ("random", "hostile")
    waits = means_well and "minutes" not in settings.model_fields_set
    patience_s = max(PATIENCE_S, *(200 / scenario.energy_of(drone).hover_drain for drone in scenario.drones))
    info = describe_run(scenario, override(settings, {"minutes": LONGEST_MINUTES if waits else least_s / 60}))
    fleet, score = WatchedFleet(info), Scorekeeper(info)
    served, served_s = 0, 0.0

    def is_over() -> bool:
        nonlocal served, served_s
        if len(fleet.missions) > served:
            served, served_s = len(fleet.missions), fleet.now_s
        return fleet.now_s >= least_s and (served == len(scenario.drones) or fleet.now_s > served_s + patience_s)

    fly_watched(info, fleet, is_over, [score.observe])
    summary = score.summary()
    unserved = [name for name in scenario.names if not fleet.missions[name]]
    progress = {
        "missions": summary["missions"],
        "starved": sorted({*summary["starved"], *unserved}) if means_well else [],
        "without_a_mission": unserved if means_well else [],
        "given_a_mission": len(scenario.drones) if means_well else 0,
        "alarms": summary["alarms"],
    }
    return [_describe(trial, info, fleet.outcome()) | progress]


class _LoggedFleet(WatchedFleet):
    def __init__(self, info: RunInfo) -> None:
        super().__init__(info)
        self.sent: list[Commands | None] = []
        self.aloft_by_tick: list[int] = []

    def step(self, now_s: float, commands: Commands | None) -> VehicleOutput:
        output = super().step(now_s, commands)
        self.sent.append(commands)
        self.aloft_by_tick.append(self.aloft)
        return output


def _cut_links(trial: Trial, scenario: Scenario) -> list[dict[str, Any]]:
    """Flies once, and then replays only the vehicles up to each cut: after it, nothing else can reach them."""

    def with_cut(at_s: float, minutes: float) -> RunInfo:
        incidents = (*trial.settings.faults.incidents, *cut_links(scenario.names, at_s))
        return describe_run(scenario, override(trial.settings, {"faults.incidents": incidents, "minutes": minutes}))

    uncut = with_cut(FOR_GOOD_S, _minutes(trial, scenario))
    lead = _LoggedFleet(uncut)
    fly_watched(uncut, lead, lambda: False)
    aloft = np.array(lead.aloft_by_tick)  # the more drones are up, the likelier the moment
    if np.count_nonzero(aloft) < CUTS_PER_FLIGHT:
        return []
    rng = np.random.default_rng([trial.settings.seed, 3])
    flights = []
    for cut in sorted(1 + rng.choice(len(aloft), CUTS_PER_FLIGHT, replace=False, p=aloft / aloft.sum())):
        info = with_cut(int(cut) / TICKS_PER_SECOND, LONGEST_MINUTES)
        fleet, tick = WatchedFleet(info, watch_from_s=cut / TICKS_PER_SECOND), 0
        while tick <= cut + TICKS_PER_SECOND or fleet.aloft:  # a battery that runs out ends any flight
            # What is sent after the cut is lost, but sending it draws the same random numbers as the whole flight.
            fleet.step(tick / TICKS_PER_SECOND, lead.sent[min(tick, cut - 1)])
            tick += 1
        flights.append(_describe(trial, info, fleet.outcome()) | {"aloft_at_cut": int(aloft[cut - 1])})
    return flights


def _describe(trial: Trial, info: RunInfo, outcome: Outcome) -> dict[str, Any]:
    flown = override(info.settings, {"minutes": round_up_minutes(outcome.seconds)})
    return {
        "site": info.scenario.name,
        "drones": len(info.scenario.drones),
        "seconds": outcome.seconds,
        "airborne_s": outcome.airborne_s,
        "harms": [harm.model_dump(mode="json") for harm in outcome.harms],
        "least": {name.value: call.margin for name, call in outcome.closest.items() if name != Measure.TARGETS},
        "off_site_landings": sum(not touchdown.on_site for touchdown in outcome.touchdowns),
        "command": repeat_command(trial.scenario, flown),
    }
