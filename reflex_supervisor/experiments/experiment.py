"""An experiment file, and the runs that it asks for."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from reflex_supervisor.core.catalog import GENERATORS, load_scenario, scenario_names
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document, Strict, format_version, suggest, user_path
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.scenario import Name, Scenario
from reflex_supervisor.core.settings import Settings, override, refuse_repeated_keys, with_paths_from

EXPERIMENT_VERSION = 1
MAX_RUNS = 100_000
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
    arms: dict[Name, _Overrides] = Field(min_length=1, max_length=MAX_ARMS)

    @field_validator("scenarios")
    @classmethod
    def _each_once(cls, scenarios: tuple[str, ...]) -> tuple[str, ...]:
        _refuse_repeats(scenarios)
        return scenarios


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

    def trials(self) -> Iterator[Trial]:
        """Seed by seed, so that an interrupted experiment has covered every arm alike."""
        cells = list(itertools.product(self.scenarios, self.written_arms or self.arms))
        for seed in self.seeds:
            for scenario, arm in [cells[seed % len(cells)]] if self.survey else cells:
                if arm in self.arms:
                    seeded = self.arms[arm].model_copy(update={"seed": seed})
                    yield Trial(arm, scenario, seeded, self.from_files.get((arm, scenario)), self.survey)


def built_in_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shared_folder("config") / "experiments").glob("*.yaml"))}


def load_experiment(
    name_or_path: str,
    overrides: Mapping[str, Any] | None = None,
    seeds: str | None = None,
    only_arms: Sequence[str] = (),
) -> Experiment:
    """Checks every arm on every scenario before anything flies. `overrides` outrank the file, in every arm."""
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

    def place(*steps: str | int) -> str:
        return f"{path}, line {document.line_of(steps)}"

    def settings_of(arm: str) -> Settings:
        settings = Settings(speed="max")
        for own, where in (
            (written.settings, f"{place('settings')}: settings"),
            (written.arms[arm], f"{place('arms', arm)}: arm '{arm}'"),
        ):
            settings = _apply(settings, with_paths_from(path.parent, own), where)
        return _apply(settings, overrides or {}, "command line")

    arms = {name: settings_of(name) for name in written.arms if not only_arms or name in only_arms}
    if not written.survey and len(arms) * len(written.scenarios) * len(chosen_seeds) > MAX_RUNS:
        raise InputError(f"{path}: arms x scenarios x seeds is over the limit of {MAX_RUNS:,} runs")
    from_files, built_in = {}, scenario_names()
    for index, scenario in enumerate(written.scenarios):
        beside = path.parent / user_path(scenario)
        is_file = scenario not in built_in and bool(beside.suffix or beside.exists())
        if written.survey and scenario in GENERATORS:
            continue  # each seed has a site of its own, and those that are refused are counted
        for arm, settings in arms.items():
            try:
                loaded = load_scenario(str(beside.absolute()) if is_file else scenario, settings)
            except InputError as error:
                raise InputError(f"{place('scenarios', index)}: in arm '{arm}': {error}") from None
            if is_file:
                from_files[arm, scenario] = loaded
    name = written.name or path.stem
    return Experiment(name, arms, written.scenarios, chosen_seeds, from_files, written.survey, tuple(written.arms))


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
