"""An experiment file, and the runs that it asks for."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from reflex_supervisor.core.catalog import GENERATORS, load_scenario, scenario_names
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document, MisplacedError, Strict, format_version, suggest, user_path
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.scenario import Name, Scenario
from reflex_supervisor.core.settings import Settings, override, refuse_repeated_keys, with_paths_from

EXPERIMENT_VERSION = 1
MAX_RUNS = 100_000
TRAINING_SEEDS = range(1_000_000, 2**31)  # what is learnt from; no built-in experiment reports on these
MAX_ARMS = MAX_SCENARIOS = 100

Survey = Literal["sites", "link_cuts", "sites_and_cuts"]


def parse_seeds(written: object) -> tuple[int, ...]:
    """A count (`20` is 1 to 20), a range (`101-150`), or a list of seeds and ranges (`[3, 7-9]` or `3,7-9`)."""
    if isinstance(written, str) and written.strip().isdecimal():
        written = f"1-{written}"
    seeds: list[int] = []
    for part in written if isinstance(written, list | tuple) else str(written).split(","):
        ends = re.fullmatch(r"\s*(\d{1,10})\s*(?:-\s*(\d{1,10})\s*)?", str(part))
        span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
        if not span or span[-1] >= 2**32:
            raise ValueError("write a count such as 20, a range such as 101-150, or a list such as 3,7-9")
        if len(seeds) + len(span) > MAX_RUNS:
            raise ValueError(f"more than the limit of {MAX_RUNS:,} seeds")
        seeds += span
    _refuse_repeats(seeds)
    return tuple(seeds)


def _refuse_repeats(items: Sequence[object]) -> None:
    for item, count in Counter(items).most_common(1):
        if count > 1:
            raise ValueError(f"{item} is given twice; remove one")


_Overrides = Annotated[
    dict[str, Any],
    BeforeValidator(lambda written: {} if written is None else written),
    AfterValidator(refuse_repeated_keys),
]


class _ExperimentFile(Strict):
    version: Annotated[int, format_version("experiments", EXPERIMENT_VERSION)] = EXPERIMENT_VERSION
    name: Name | None = None
    survey: Survey | None = Field(default=None, description="look for harm, with each seed flown by one arm only")
    scenarios: tuple[str, ...] = Field(default=("stress",), min_length=1, max_length=MAX_SCENARIOS)
    seeds: Annotated[tuple[int, ...], BeforeValidator(parse_seeds)] = Field(default=(1, 2, 3), min_length=1)
    settings: _Overrides = {}
    scenario_settings: dict[str, _Overrides] = Field(default={}, description="for every arm on one scenario")
    baseline: Name | None = Field(default=None, description="the arm of whose score the others' are shown as shares")
    arms: dict[Name, _Overrides] = Field(min_length=1, max_length=MAX_ARMS)

    @field_validator("scenarios")
    @classmethod
    def _each_once(cls, scenarios: tuple[str, ...]) -> tuple[str, ...]:
        _refuse_repeats(scenarios)
        return scenarios

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        if self.baseline is not None and self.baseline not in self.arms:
            raise MisplacedError(("baseline",), f"there is no such arm; {suggest(self.baseline, list(self.arms))}")
        if self.baseline and self.survey:
            raise MisplacedError(
                ("baseline",), "a survey flies each seed once, so it has nothing to compare; remove it"
            )
        for name in self.scenario_settings.keys() - set(self.scenarios):
            raise MisplacedError(("scenario_settings", name), f"is not in `scenarios`; {suggest(name, self.scenarios)}")
        return self


@dataclass(frozen=True)
class Trial:
    """One run, with all that a worker on another machine needs."""

    arm: str
    scenario: str
    settings: Settings
    from_file: Scenario | None  # None for a built-in scenario, which may depend on the seed
    survey: Survey | None = None

    def __str__(self) -> str:
        return f"arm '{self.arm}', scenario {self.scenario}, seed {self.settings.seed}"


@dataclass(frozen=True)
class Experiment:
    name: str
    arms: dict[str, Settings]
    scenarios: tuple[str, ...]
    seeds: tuple[int, ...]
    from_files: dict[tuple[str, str], Scenario]  # by arm and scenario
    survey: Survey | None = None
    written_arms: tuple[str, ...] = ()  # so that leaving arms out gives no seed to another
    on_scenario: dict[tuple[str, str], Settings] = field(default_factory=dict)  # where they differ from the arm's
    baseline: str | None = None

    def trials(self) -> Iterator[Trial]:
        """Seed by seed, so that an interrupted experiment has covered every arm alike."""
        cells = list(itertools.product(self.scenarios, self.written_arms or self.arms))
        for seed in self.seeds:
            for scenario, arm in [cells[seed % len(cells)]] if self.survey else cells:
                if arm in self.arms:
                    seeded = self.on_scenario.get((arm, scenario), self.arms[arm]).model_copy(update={"seed": seed})
                    yield Trial(arm, scenario, seeded, self.from_files.get((arm, scenario)), self.survey)


def built_in_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shared_folder("config") / "experiments").glob("*.yaml"))}


def load_experiment(
    name_or_path: str,
    overrides: Mapping[str, Any] | None = None,
    seeds: str | None = None,
    only_arms: Sequence[str] = (),
    models: Sequence[str] = (),
    only_scenarios: Sequence[str] = (),
) -> Experiment:
    """Checks every arm on every scenario before anything flies. `overrides` outrank the file, in every arm.

    Each of `models` is an arm of its own, and then only those are flown, with `only_arms` and the baseline.
    """
    path = built_in_experiments().get(name_or_path, user_path(name_or_path))
    if not path.suffix and not path.exists():
        hint = suggest(name_or_path, list(built_in_experiments()))
        raise InputError(f"there is no experiment '{name_or_path}'; {hint}")
    document = Document.read(path)
    written = document.validate(_ExperimentFile)
    try:
        chosen_seeds = written.seeds if seeds is None else parse_seeds(seeds)
    except ValueError as error:
        raise InputError(f"--seeds {seeds}: {error}") from None
    for name in only_arms:
        if name not in written.arms:
            raise InputError(f"--arm {name}: {name_or_path} has no such arm; {suggest(name, list(written.arms))}")

    for name in only_scenarios:
        if name not in written.scenarios:
            raise InputError(f"--scenario {name}: {name_or_path} does not fly it; {suggest(name, written.scenarios)}")
    if written.survey and (models or only_scenarios):
        raise InputError("a survey deals its seeds to the file's own arms and scenarios; drop --model and --scenario")

    def place(*steps: str | int) -> str:
        return f"{path}, line {document.line_of(steps)}"

    def from_file(own: Mapping[str, Any], key: str, *name: str) -> tuple[Mapping[str, Any], str]:
        what = f"arm '{name[0]}'" if key == "arms" else ".".join((key, *name))
        return with_paths_from(path.parent, own), f"{place(key, *name)}: {what}"

    wanted = {*only_arms, written.baseline} if only_arms or models else written.arms
    changes = {name: from_file(own, "arms", name) for name, own in written.arms.items() if name in wanted}
    changes |= {_arm_for(model): ({"model": model}, "--model") for model in models}

    def settings_of(arm: str, *scenario: str) -> Settings:
        special = [from_file(written.scenario_settings[name], "scenario_settings", name) for name in scenario]
        layers = from_file(written.settings, "settings"), *special, changes[arm], (overrides or {}, "command line")
        return functools.reduce(lambda settings, layer: _apply(settings, *layer), layers, Settings(speed="max"))

    arms = {arm: settings_of(arm) for arm in changes}
    on_scenario = {(arm, name): settings_of(arm, name) for arm in arms for name in written.scenario_settings}
    scenarios = tuple(name for name in written.scenarios if not only_scenarios or name in only_scenarios)
    if not written.survey and len(arms) * len(scenarios) * len(chosen_seeds) > MAX_RUNS:
        raise InputError(f"{path}: arms x scenarios x seeds is over the limit of {MAX_RUNS:,} runs")
    from_files, built_in = {}, scenario_names()
    for scenario in scenarios:
        beside = path.parent / user_path(scenario)
        is_file = scenario not in built_in and bool(beside.suffix or beside.exists())
        if written.survey and scenario in GENERATORS:
            continue  # each seed has a site of its own, and those that are refused are counted
        for arm in arms:
            settings = on_scenario.get((arm, scenario), arms[arm])
            try:
                loaded = load_scenario(str(beside.absolute()) if is_file else scenario, settings)
            except InputError as error:
                raise InputError(
                    f"{place('scenarios', written.scenarios.index(scenario))}: in arm '{arm}': {error}"
                ) from None
            if is_file:
                from_files[arm, scenario] = loaded
    name, in_order = written.name or path.stem, tuple({**written.arms, **arms})
    return Experiment(
        name, arms, scenarios, chosen_seeds, from_files, written.survey, in_order, on_scenario, written.baseline
    )


def _arm_for(model: str) -> str:
    """Checked first, since a URL that holds a password must reach no message."""
    _apply(Settings(), {"model": model}, "--model")
    return model


def _apply(base: Settings, overrides: Mapping[str, Any], where: str) -> Settings:
    if "seed" in overrides:
        raise InputError(f"{where}: every arm flies the same seeds; give them as `seeds` or --seeds")
    try:
        settings = override(base, overrides)
    except InputError as error:
        raise InputError(f"{where}: {str(error).removeprefix('settings: ')}") from None
    if not settings.link_kind.is_kinematic:
        raise InputError(f"{where}: an experiment flies only the kinematic link; for PX4's limits, set `vehicle: px4`")
    return settings
