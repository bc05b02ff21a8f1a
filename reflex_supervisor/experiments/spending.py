"""What an experiment would spend at a model's server, found without calling one."""

from collections import Counter
from dataclasses import dataclass, replace

from reflex_supervisor.analysis.text import counted
from reflex_supervisor.experiments.bench import fly_trial
from reflex_supervisor.experiments.experiment import Experiment, Trial
from reflex_supervisor.experiments.store import ExperimentStore
from reflex_supervisor.models.links import is_remote


@dataclass
class Spending:
    arm: str
    runs: int = 0
    calls: int = 0
    input_tokens: int = 0
    most_calls: int = 0  # were every drone asked in every period
    least_minutes: float = 0  # at the rate limit

    def __str__(self) -> str:
        return (
            f"'{self.arm}' has {counted(self.runs, 'run')} to fly: about {self.calls:,} calls (at most "
            f"{self.most_calls:,}) and {self.input_tokens:,} input tokens, which take "
            f"{self.least_minutes:,.0f} minutes or more at the rate limit."
        )


def expected_spending(experiment: Experiment, store: ExperimentStore) -> list[Spending]:
    """For each arm that calls a server, from one run of each scenario with the scripted stand-in in its place."""
    samples: dict[tuple[str, str], Trial] = {}
    runs: Counter[tuple[str, str]] = Counter()
    for trial in experiment.trials():
        if is_remote(trial.settings) and not store.load(trial):
            samples.setdefault((trial.arm, trial.scenario), trial)
            runs[trial.arm, trial.scenario] += 1
    spendings = {arm: Spending(arm) for arm, _ in samples}
    for (arm, scenario), trial in samples.items():
        free = trial.settings.model_copy(update={"model": "scripted", "adviser": "off", "speed": "max"})
        summary, decisions, count = fly_trial(replace(trial, settings=free)), free.decisions, runs[arm, scenario]
        per_minute = min(decisions.calls_per_minute, summary["drones"] * 60 / decisions.period_s)
        spending = spendings[arm]
        spending.runs += count
        spending.calls += count * summary["cost"]["calls"]
        spending.input_tokens += count * summary["cost"]["input_tokens"]
        spending.most_calls += round(count * per_minute * free.minutes)
        spending.least_minutes += count * summary["cost"]["calls"] / decisions.calls_per_minute
    return list(spendings.values())
