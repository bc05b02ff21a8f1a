"""Follows docs/contributing.md on a copy of the package, touching no more source files than it says."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def extended(tmp_path):
    """Makes the edits, runs the program, and returns what it prints. An edit goes after a mark, or is a new file."""
    package = tmp_path / "reflex_supervisor"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__", "static"))
    for shared in "config", "package.xml":
        (tmp_path / shared).symlink_to(ROOT / shared)

    def run(edits, program):
        assert len(edits) <= 2
        for name, (mark, text) in edits.items():
            source = (package / name).read_text() if mark else ""
            assert source.count(mark) == 1
            (package / name).write_text(source.replace(mark, mark + text))
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_DISABLE_JIT": "1"}  # a copy has no cache
        command = [sys.executable, "-c", "import json\n" + textwrap.dedent(program)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_an_action_is_offered_chosen_flown_and_counted(extended):
    definition = """
    Action.CREEP: ActionDefinition(
        lambda situation: "Fly slowly for a minute" if situation.speed > 10 else None,
        lambda fleet, index, ruling: fleet.plans.slow_until_s.put(index, fleet.now_s + 60),
    ),"""
    edits = {
        "core/vocabulary.py": ('    RETREAT = "RETREAT"\n', '    CREEP = "CREEP"\n'),
        "supervisor/actions.py": ("ACTIONS: dict[Action, ActionDefinition] = {", definition),
    }
    program = """
        import numpy as np
        from reflex_supervisor import Simulation

        def model(state, question):
            return "CREEP" if "CREEP" in question.options else question.options[0]

        sim = Simulation(drones=1, model=model)
        sim.run(40, until=lambda: sim.decisions and sim.decisions[-1].executed == "CREEP").run(8)
        print(json.dumps([sim.summary()["actions"], np.hypot(*sim.velocity[0, :2])]))
    """
    actions, speed = extended(edits, program)
    assert actions["CREEP"] >= 1
    assert speed == pytest.approx(5, abs=0.1)


BENCH_LINK = '''
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.ports import VehicleOutput
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.vehicles.world import World


class BenchVehicles:
    """Vehicles held in the air on a test stand."""

    def __init__(self, scenario, settings, folder, *, live, owner_pid, resume, show):
        self.info, self._now_s = describe_run(scenario, settings, live=live), resume or 0.0
        self._world = World(self.info)

    def step(self, now_s, commands):
        pads = [drone.pad for drone in self.info.scenario.drones]
        held = {"time_s": now_s, "z": 2, "airborne": 1, "battery": 77}
        state = FleetState.of(*(held | {"x": x, "y": y} for x, y in pads))
        return VehicleOutput(state, None, self._world.advance(now_s, state, commands or Commands.zeros(len(pads))))

    def clock_s(self):
        self._now_s += 0.1
        return self._now_s

    def checkpoint(self):
        return self._now_s

    def report(self): ...
    def amend(self, scenario): ...
    def close(self): ...
'''


def test_a_link_is_opened_by_the_vehicle_node_and_is_real_until_it_says_otherwise(extended):
    edits = {
        "vehicles/bench.py": ("", BENCH_LINK),
        "core/links.py": ("LINKS = {", '"bench": LinkKind(opener="reflex_supervisor.vehicles.bench:BenchVehicles"),'),
    }
    program = """
        import sys
        from reflex_supervisor.core.bounds import bounds_for
        from reflex_supervisor.core.errors import InputError
        from reflex_supervisor.core.settings import load_settings, override
        from reflex_supervisor.runtime.live.options import NodeOptions
        from reflex_supervisor.runtime.live.vehicle_loop import VehicleLoop

        settings, refusals = load_settings(None, {"link": "bench", "drones": 2}), []
        for unsafe in {"backstop": "off"}, {"model": "hostile"}, {"faults.loss": 0.1}:
            try:
                override(settings, unsafe)
            except InputError as error:
                refusals.append(str(error))
        loop = VehicleLoop(NodeOptions(scenario="stress"), settings, None)
        outputs = [output for tick in range(20) for output in loop.advance(tick / 10, True)]
        print(json.dumps([outputs[-1].state.battery.tolist(), refusals, bounds_for(settings)["horizontal_error_m"]]))
    """
    batteries, refusals, error_m = extended(edits, program)
    assert batteries == [77, 77]
    assert len(refusals) == 3
    assert "real vehicles fly only under the authority backstop" in refusals[0]
    assert error_m == 3
