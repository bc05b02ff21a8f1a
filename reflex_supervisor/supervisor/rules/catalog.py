"""Finds a rulebook by its name: one of ours, or a plug-in's."""

import functools
from dataclasses import replace
from importlib import metadata

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.settings import RULEBOOK_PLUG_INS
from reflex_supervisor.supervisor.dispatch.first_come import first_come
from reflex_supervisor.supervisor.rules.minimal import MINIMAL
from reflex_supervisor.supervisor.rules.report import REPORT
from reflex_supervisor.supervisor.rules.rulebook import Rulebook
from reflex_supervisor.supervisor.rules.standard import STANDARD

RULEBOOKS = {
    "standard": STANDARD,
    "minimal": MINIMAL,
    "report": REPORT,
    "first-come": replace(STANDARD, dispatch=first_come),
}
UNNAMED_RULEBOOK = "python"  # what a recording calls one that a program passed to `Simulation`


@functools.cache
def load_rulebook(name: str) -> Rulebook:
    if name in RULEBOOKS:
        return RULEBOOKS[name]
    if name == UNNAMED_RULEBOOK:
        raise InputError("this run's rulebook was a Python object; to replay a run, fly it with a plug-in's name")
    points = metadata.entry_points(group=RULEBOOK_PLUG_INS)
    if name not in points.names:
        raise InputError(f"rules: the rulebook '{name}' is not installed; install it as a plug-in of that name")
    try:
        rulebook = points[name].load()
    except Exception as error:
        raise RunError(f"the rulebook '{name}' did not load: {type(error).__name__}: {error}") from None
    if not isinstance(rulebook, Rulebook):
        raise RunError(f"the rulebook '{name}' did not load: {points[name].value} is no Rulebook")
    return rulebook
