"""An experiment's folder: one file per finished run, so that a killed experiment resumes where it stopped."""

import functools
import hashlib
import json
import os
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import orjson

from reflex_supervisor.analysis.tables import markdown_table
from reflex_supervisor.analysis.text import COUNTS, words
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.output_files import naming_failures, write_file
from reflex_supervisor.core.resources import shared_folder, source_digest
from reflex_supervisor.experiments.experiment import Experiment, Trial
from reflex_supervisor.models.learned.weights import digest_of, load_networks
from reflex_supervisor.models.links import trained_folder

MANIFEST_FILE = "conditions.json"

_DECIDES_RESULTS = (
    "core",
    "scenarios",
    "supervisor",
    "backstop",
    "models",
    "vehicles",
    "analysis",
    "runtime",
    "experiments",
    "challenge",
)


@functools.cache
def code_digest() -> str:
    """Of the source, the built-in scenarios and the numerical libraries' versions."""
    config = shared_folder("config")
    files = [*sorted(config.glob("*.yaml")), *sorted((config / "scenarios").glob("*.yaml"))]
    versions = [metadata.version(name) for name in ("numpy", "numba")]
    return _digest([source_digest(*_DECIDES_RESULTS), *(path.read_text(encoding="utf-8") for path in files), *versions])


def _digest(content: object) -> str:
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


def _conditions(experiment: Experiment) -> dict[str, str]:
    """All that decides a result but the seed, under the words that a refusal uses."""
    conditions = {"a different version of the code": code_digest()}
    for arm, settings in experiment.arms.items():
        survey = [experiment.survey, "minutes" in settings.model_fields_set] if experiment.survey else []
        conditions[f"different settings in arm '{arm}'"] = _digest([settings.model_dump(mode="json"), *survey])
        if folder := trained_folder(settings.model):
            conditions[f"different weights in arm '{arm}'"] = digest_of(load_networks(folder))
    for (arm, name), settings in experiment.on_scenario.items():
        conditions[f"different settings on {name} in arm '{arm}'"] = _digest(settings.model_dump(mode="json"))
    for (arm, name), scenario in experiment.from_files.items():
        conditions[f"a different {name} in arm '{arm}'"] = _digest(scenario.model_dump(mode="json"))
    return conditions


def holds_an_experiment(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST_FILE)


def stored_results(folder: Path, as_json: bool) -> str:
    """What `bench` printed there, whichever release flew it; or else the runs that it had finished."""
    with suppress(FileNotFoundError):
        return (folder / ("results.json" if as_json else "table.md")).read_text("utf-8", "replace").rstrip()
    runs = list(filter(None, map(_read_run, sorted((folder / "runs").glob("*.json")))))
    if as_json:
        return json.dumps({"complete": False, "runs": runs}, indent=2)
    columns = ("seed", *COUNTS)
    rows = [[run.get("arm"), run.get("scenario"), *map(run["summary"].get, columns)] for run in runs]
    table = markdown_table([words(name) for name in ("arm", "scenario", *columns)], rows)
    return f"The experiment is unfinished; the release that began it can resume it. Its runs so far:\n\n{table}"


def _read_run(path: Path) -> dict[str, Any] | None:
    """None if the run has yet to be flown, or a power cut damaged its file."""
    try:
        run = orjson.loads(path.read_bytes())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return None
    return run if isinstance(run, dict) and isinstance(run.get("summary"), dict) else None


class ExperimentStore:
    """Seeds, arms and scenarios may be added to a folder. Nothing that it already holds may change its meaning."""

    def __init__(self, experiment: Experiment, out: Path | None) -> None:
        conditions = _conditions(experiment)
        plain_name = re.sub(r"[^\w-]+", "-", experiment.name)
        self.folder = out or Path("runs", f"bench-{plain_name}-{_digest(conditions)[:8]}")
        manifest = self.folder / MANIFEST_FILE
        with naming_failures(self.folder):
            earlier = self._earlier_conditions(manifest)
            for difference, digest in conditions.items():
                if earlier.get(difference, digest) != digest:
                    fix = f"choose another --out, or read them with `report {self.folder}`"
                    raise InputError(f"{self.folder} holds results from {difference}; {fix}")
            self.folder.mkdir(parents=True, exist_ok=True)
            _write_whole(manifest, earlier | conditions)
            (self.folder / "runs").mkdir(exist_ok=True)

    def load(self, trial: Trial) -> dict[str, Any] | None:
        run = _read_run(self._path(trial))
        return run["summary"] if run else None

    def save(self, trial: Trial, summary: dict[str, Any]) -> None:
        _write_whole(self._path(trial), {"arm": trial.arm, "scenario": trial.scenario, "summary": summary})

    def _path(self, trial: Trial) -> Path:
        return self.folder / "runs" / f"{_digest([trial.arm, trial.scenario])}-{trial.settings.seed}.json"

    def _earlier_conditions(self, manifest: Path) -> dict[str, str]:
        if not self.folder.exists() or all(path.name.startswith(".") for path in self.folder.iterdir()):
            return {}
        try:
            return dict(orjson.loads(manifest.read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            raise InputError(f"{self.folder} holds something other than an experiment; choose another --out") from None


def _write_whole(path: Path, content: object) -> None:
    write_file(path, orjson.dumps(content, option=orjson.OPT_INDENT_2), force=True)
