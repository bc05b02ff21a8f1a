"""What the logged vehicles were meant to fly."""

from collections.abc import Sequence
from pathlib import Path

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.plans.choices import Choices
from reflex_supervisor.plans.importer import import_plans


def scenario_to_fly(name: str | None, plans: Sequence[Path], title: str) -> Scenario | None:
    if name and plans:
        raise InputError("give --scenario or --plan, not both")
    if plans:
        return import_plans(plans, title, Choices(endurance=1000)).scenario  # they have been flown, whatever it took
    return load_scenario(name, Settings()) if name else None
