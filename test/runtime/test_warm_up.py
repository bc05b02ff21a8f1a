"""A kernel that is first compiled in flight stalls its node for seconds."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher
from planned import hostile_goal, open_field
from support import Sortie, scenario_of

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.runtime.warm_up import warm_up
from reflex_supervisor.supervisor.supervisor import Supervisor


def ready_kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("reflex_supervisor.")]
    kernels = {item for module in modules for item in vars(module).values() if isinstance(item, Dispatcher)}
    return {f"{kernel.py_func.__name__}{signature}" for kernel in kernels for signature in kernel.signatures}


def kernels_missed(rules):
    warm_up(Settings(rules=rules))
    ready = ready_kernels()
    fence = {"exclusions": [{"centre": (150, 0), "radius": 30}]}
    hilly = scenario_of(((0, 0), [(300, 0), (300, 90)], {"heights": (60, 30)}), site={"fence": fence})
    for scenario, model in (
        ("stress", "hostile"),
        ("low_battery", "random"),
        ("contacts", "random"),
        ("port", "hostile"),
        (hilly, "none"),
    ):
        sortie = Sortie(scenario, model=model, rules=rules).fly(70)
        sortie.supervisor, sortie.backstop = Supervisor(sortie.info, 2), Backstop(sortie.info, 2)
        for order in "hold", "resume", "return_home", "land":
            sortie.fly(10).order(order)
    planned, draw = Sortie(open_field((0, 0), (40, 0), site={"fence": fence}, energy={}), rules=rules), random.Random(1)
    for _ in range(80):
        goals = (hostile_goal(draw, name, planned.position.tolist()) for name in planned.names)
        planned.submissions += [Submission("planner", goal) for goal in goals]
        planned.fly(2)
    return sorted(ready_kernels() - ready)


@pytest.mark.parametrize("rules", ["standard", "report"])
def test_no_kernel_is_first_needed_in_flight(rules):
    """In a new process, since this one has flown."""
    command = [sys.executable, __file__, rules]
    paths = [str(Path(__file__).parents[1]), *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout.split()) == (0, []), done.stderr


if __name__ == "__main__":
    print(*(kernel.partition("(")[0] for kernel in kernels_missed(sys.argv[1])))
