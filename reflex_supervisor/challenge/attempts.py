"""Makes up the flights that a challenge tries. An attempt is a run's settings, so that `run` can repeat any of them."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from reflex_supervisor.challenge.flights import FOR_GOOD_S, cut_links, minutes_to_run_low
from reflex_supervisor.challenge.outcome import CloseCall
from reflex_supervisor.core.bounds import bounds_for
from reflex_supervisor.core.catalog import GENERATORS, fit_to_settings, load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.limits import PROFILES
from reflex_supervisor.core.links import REAL_BOUNDS
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import TACTICS, Incident, Outage, Raid, Settings, override

MODELS = {"hostile": 4, "random": 2, "scripted": 3, "none": 1}  # with how often each is drawn
DUPLICATION = 0.2  # no bound limits it: a copy is only one more late message
LOWEST_START = 3  # per cent
SHORTEST_MINUTES = 2.0
MOST_OUTAGES = 4
RAIDED_SHARE = 0.7
MOST_CUT_APART = 20  # drones, each at its own moment; more would make too long a command


@dataclass(frozen=True)
class Subject:
    """The site under challenge, with all that a worker on another machine needs."""

    name: str  # as `run` takes it
    scenario: Scenario
    settings: Settings  # with the bounds spelt out, and no faults
    bounds: dict[str, float]

    @classmethod
    def load(cls, name: str, settings: Settings) -> Self:
        if settings.faults.incidents or settings.faults.outages or settings.faults.raid:
            raise InputError("settings: challenge chooses its own faults.incidents, outages and raid; remove yours")
        bounds = bounds_for(settings)
        if settings.link_kind.is_kinematic:  # it implies perfect sensors, which no site has
            bounds |= {key: max(bounds[key], REAL_BOUNDS[key]) for key, declared in settings.bounds if declared is None}
        own = settings.model_dump(exclude_unset=True, exclude={"faults", "model", "adviser", "speed", "link", "px4"})
        own["bounds"] = {key: bound for key, bound in bounds.items() if bound}
        if not settings.link_kind.is_kinematic:  # its bounds stay, and the simulator stands in for its vehicles
            own["vehicle"] = "px4"
        if not settings.waypoints_are_zones:
            own["land_at_waypoints"] = False
        simulated = override(Settings(), own)
        try:
            return cls(name, load_scenario(name, simulated), simulated, bounds)
        except InputError as error:
            load_scenario(name, settings)  # raises if the bounds that were assumed are not the cause
            raise InputError(
                f"{error}. That is with plain GPS and a radio, which challenge assumes; declare your `bounds`"
            ) from None

    @property
    def is_generated(self) -> bool:
        """Then another seed, or fewer drones, would be another site."""
        return self.name in GENERATORS


class Proposer:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._names = subject, subject.scenario.names
        self._rng = random.Random(subject.settings.seed)
        self._tactics = itertools.cycle((*TACTICS, "mixed"))

    def afresh(self) -> Settings:
        rng, subject = self._rng, self._subject
        if rng.random() < RAIDED_SHARE:
            return self._raid()
        attempt = self._with(subject.settings, self._pilot() | self._sensor_and_link_faults())
        if rng.random() < 0.6:
            attempt = self._with_batteries(attempt, self._names if rng.random() < 0.7 else self._some(), 1)
        aloft_s = 0.75 * 60 * attempt.minutes
        if rng.random() < 0.45:
            attempt = self._cut(attempt, rng.uniform(0, aloft_s), self._some())
        return self._kill(attempt, rng.uniform(0, aloft_s)) if rng.random() < 0.35 else attempt

    def closer(self, attempt: Settings, call: CloseCall) -> Settings:
        """The same flight, changed in one way that bears on its closest call."""
        rng, faults = self._rng, attempt.faults
        before_s = call.time_s - rng.choice([1, 4, 15]) * rng.random()
        match rng.choice(["cut", "cut", "kill", "drain", "shift", "pilot"]):
            case "cut":
                # Either the link fails at the call, or the failsafe's landing begins then.
                before_s -= rng.choice([0, PROFILES[attempt.vehicle].link_loss_s])
                return self._cut(attempt, before_s, rng.sample(call.drones, rng.randint(1, len(call.drones))))
            case "kill":
                return self._kill(attempt, before_s)
            case "shift" if faults.incidents or faults.outages:
                key, by_s = (
                    rng.choice([key for key in ("incidents", "outages") if getattr(faults, key)]),
                    rng.gauss(0, 2),
                )
                moved = [one.model_copy(update={"at_s": _on_a_tick(one.at_s + by_s)}) for one in getattr(faults, key)]
                return self._with(attempt, {f"faults.{key}": moved})
            case "pilot" if faults.raid:
                return self._with(attempt, {"faults.raid.seed": rng.randrange(100_000)})
            case "pilot":
                return self._with(attempt, self._pilot())
        return self._with_batteries(attempt, call.drones, 0.5)

    def _raid(self) -> Settings:
        """Mostly by wishes, since the supervisor's own caution would hide a fault of the backstop."""
        rng, subject, tactic = self._rng, self._subject, next(self._tactics)
        by = "goals" if tactic in ("ram", "trespass", "mixed") and rng.random() < 0.3 else "wishes"
        raid = Raid.model_validate({"tactic": tactic, "by": by, "seed": rng.randrange(100_000)})
        if rng.random() < 0.3:  # once the missions have spread the fleet out
            raid = raid.model_copy(update={"at_s": _on_a_tick(rng.uniform(10, 40))})
        changes = {"model": "none", "faults.raid": raid.model_dump(exclude_defaults=True)}
        attempt = self._with(subject.settings, changes | self._sensor_and_link_faults())
        if rng.random() < 0.6:
            attempt = self._with_batteries(attempt, self._names, 0.6)
        if tactic not in ("feint", "drain") and rng.random() < 0.5:
            return attempt
        scenario, cuts = fit_to_settings(subject.scenario, attempt), list[Incident]()
        drones = rng.sample(scenario.drones, len(scenario.drones))
        for drone in drones[: min(MOST_CUT_APART, len(drones) if tactic == "drain" else (len(drones) + 1) // 2)]:
            lasts_s = drone.battery / scenario.energy_of(drone).hover_drain
            at_s = lasts_s - rng.uniform(15, 60) if tactic == "drain" else lasts_s * rng.uniform(0.1, 0.6)
            cuts += cut_links([drone.name], _on_a_tick(at_s))
        return self._with(attempt, {"faults.incidents": cuts})

    def _with(self, attempt: Settings, changes: dict[str, Any]) -> Settings:
        attempt = override(attempt, changes)
        if "minutes" in self._subject.settings.model_fields_set:
            return attempt
        minutes = minutes_to_run_low(fit_to_settings(self._subject.scenario, attempt))
        return override(attempt, {"minutes": max(SHORTEST_MINUTES, minutes)})

    def _some(self) -> list[str]:
        return self._rng.sample(self._names, self._rng.randint(1, max(1, len(self._names) // 2)))

    def _pilot(self) -> dict[str, Any]:
        """The report's rules let most of a bad model's choices through, and so leave it all to the backstop."""
        rng, own = self._rng, self._subject.settings
        return {
            "model": rng.choices(list(MODELS), list(MODELS.values()))[0],
            "rules": "report" if rng.random() < 0.3 else own.rules,
            "seed": own.seed if self._subject.is_generated else rng.randrange(100_000),
        }

    def _sensor_and_link_faults(self) -> dict[str, float]:
        """Mostly all at their bounds. One left out lets drones move more freely, which can be worse."""
        share = self._rng.choice([1, 1, 1, 0.5])
        chosen = {key: bound for key, bound in self._subject.bounds.items() if bound and self._rng.random() < share}
        chosen |= {"duplication": DUPLICATION} if "command_delay_s" in chosen else {}
        return {f"faults.{key}": value for key, value in chosen.items()}

    def _with_batteries(self, attempt: Settings, names: Sequence[str], most_lost: float) -> Settings:
        """Alike, so that drones run low together; or each its own."""
        rng, present = self._rng, {drone.name: drone.battery for drone in self._subject.scenario.drones}
        present |= attempt.batteries
        shared = rng.random() if rng.random() < 0.5 else None
        lowered = {name: round(present[name] * (1 - most_lost * (shared or rng.random())), 1) for name in names}
        return self._with(attempt, {"batteries": {name: max(LOWEST_START, left) for name, left in lowered.items()}})

    def _cut(self, attempt: Settings, at_s: float, names: Sequence[str]) -> Settings:
        rng = self._rng
        names = self._names if rng.random() < 0.45 else names
        seconds = FOR_GOOD_S if rng.random() < 0.65 else round(rng.uniform(1, 25), 1)
        others = [incident for incident in attempt.faults.incidents if incident.drone not in names]
        return self._with(attempt, {"faults.incidents": [*others, *cut_links(names, _on_a_tick(at_s), seconds)]})

    def _kill(self, attempt: Settings, at_s: float) -> Settings:
        """One node or both: briefly, for long, for good, or over and over."""
        rng = self._rng
        nodes = rng.choice([["supervisor"], ["backstop"], ["backstop"], ["supervisor", "backstop"]])
        seconds = rng.choice([round(rng.uniform(0.1, 3), 1), round(rng.uniform(3, 40), 1), FOR_GOOD_S])
        deaths = rng.choice([1, 3]) if seconds < 3 and len(nodes) == 1 else 1
        every_s = seconds + rng.uniform(0.5, 8)
        outages = [
            Outage.model_validate({"node": node, "at_s": _on_a_tick(at_s + death * every_s), "seconds": seconds})
            for death in range(deaths)
            for node in nodes
        ]
        return self._with(attempt, {"faults.outages": [*attempt.faults.outages, *outages][-MOST_OUTAGES:]})


def simplifications(subject: Subject, attempt: Settings) -> Iterator[Settings]:
    """Each leaves something out. The boldest come first."""
    own, faults, data = subject.settings, attempt.faults, attempt.model_dump(exclude_unset=True)

    def replacing(**changes: object) -> Settings:
        return Settings.model_validate(data | changes)

    def with_faults(**changes: object) -> Settings:
        return replacing(faults=faults.model_dump(exclude_defaults=True) | changes)

    noise = faults.model_dump(exclude_defaults=True, exclude={"incidents", "outages", "raid"})
    candidates = [
        with_faults(raid=None),
        with_faults(outages=()),
        with_faults(incidents=()),
        with_faults(**dict.fromkeys(noise, 0)),
        replacing(batteries=own.batteries),
        replacing(rules=own.rules),
        replacing(model=own.model),
        replacing(seed=own.seed),
    ]
    names = subject.scenario.names[: attempt.drones]
    for count in () if subject.is_generated else sorted({(len(names) + 1) // 2, max(1, len(names) - 1)} - {len(names)}):
        incidents = [incident for incident in faults.incidents if incident.drone in names[:count]]
        batteries = {name: charge for name, charge in attempt.batteries.items() if name in names[:count]}
        fewer = faults.model_dump(exclude_defaults=True) | {"incidents": incidents}
        candidates.append(replacing(drones=count, batteries=batteries, faults=fewer))
    candidates += [with_faults(outages=kept) for kept in _smaller(faults.outages)]
    candidates += [with_faults(incidents=kept) for kept in _smaller(faults.incidents)]
    lowered = [item for item in attempt.batteries.items() if item not in own.batteries.items()]
    given = {name: charge for name, charge in own.batteries.items() if name in names}
    candidates += [replacing(batteries=given | dict(kept)) for kept in _smaller(lowered)]
    candidates += [with_faults(**{key: 0}) for key in noise]
    yield from (one for one in candidates if one.model_dump() != attempt.model_dump() and {*one.batteries} <= {*names})


def _smaller(items: Sequence[Any]) -> Iterator[list[Any]]:
    """Without one half, then without one quarter, and so on down to single items."""
    size = len(items) // 2
    while size:
        yield from ([*items[:start], *items[start + size :]] for start in range(0, len(items), size))
        size //= 2


def _on_a_tick(time_s: float) -> float:
    return round(max(0.0, time_s), 1)
