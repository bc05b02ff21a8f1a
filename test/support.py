"""Builders for tests of the flight logic."""

from hypothesis import HealthCheck, Phase, settings

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import Order, OrderKind
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.runtime.simulation import Simulation

BAD_LINK = {
    "horizontal_error_m": 1.5,
    "vertical_error_m": 0.5,
    "telemetry_delay_s": 0.5,
    "command_delay_s": 0.5,
    "loss": 0.1,
    "duplication": 0.05,
}
RADIO = {
    "horizontal_error_m": 3,
    "vertical_error_m": 2,
    "gust_m": 1,
    "telemetry_delay_s": 0.5,
    "command_delay_s": 1,
    "loss": 0.1,
}
HARM = ("collision", "separation_loss", "flat_battery")


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def scenario_of(*drones, loop=False, site=None, **extra):
    """Each drone is (pad, waypoints), with a mapping of further keys as an optional third."""
    waypoints, entries = {}, []
    for number, (pad, points, *more) in enumerate(drones, 1):
        names = {f"W{number}.{step}": point for step, point in enumerate(points)}
        waypoints |= names
        entries.append({"name": f"D{number}", "pad": pad, "mission": list(names), **(more[0] if more else {})})
    site = {"size": (1000, 1000), "waypoints": waypoints, **(site or {})}
    return Scenario.model_validate({"name": "test", "loop": loop, "map": site, "drones": entries, **extra})


def info_for(scenario, **options):
    chosen = Settings(**options)
    return describe_run(load_scenario(scenario, chosen) if isinstance(scenario, str) else scenario, chosen)


def run_kinematic(info, out=None, listeners=()):
    """The summary of a whole run."""
    return Simulation(info, out=out, listeners=listeners, history=False).run().summary()


class Sortie(Simulation):
    """A simulation that flies on past its end, and takes scenarios that the feasibility check would refuse."""

    def __init__(self, scenario, *, link=None, start=True, **options):
        super().__init__(info_for(scenario, **options), model=link, start=start, score=False)

    @property
    def now_s(self):
        return self.state.header.time_s

    def drone(self, index=0):
        return self.state.rows[index]

    def fly(self, seconds, each_tick=None):
        for _ in range(round(seconds * 10)):
            self.tick()
            if each_tick:
                each_tick()
        return self

    def until(self, condition, within_s=300):
        deadline_s = self.now_s + within_s
        while not condition():
            assert self.now_s < deadline_s, "it never happened"
            self.tick()
        return self

    def order(self, kind, drone=None, agent=None):
        """Returns the acknowledgement."""
        self._orders_given += 1
        self.orders.append(Order(str(self._orders_given), OrderKind(kind), drone, agent=agent))
        self.tick()
        return self.of_kind("order")[-1].detail

    def of_kind(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

    def alarms(self):
        return [event.detail["alarm"] for event in self.of_kind("alarm")]

    def rules(self):
        return [event.detail["rule"] for event in self.of_kind("rule")] + [d.rule for d in self.decisions if d.rule]


class Doctored(Sortie):
    """Its telemetry is overwritten by `told`."""

    def __init__(self, *arguments, **options):
        self.told = {}
        super().__init__(*arguments, **options)
        step = self.vehicle_side.vehicles.step

        def doctored(now_s, commands):
            output = step(now_s, commands)
            state = FleetState(output.state.matrix.copy())
            for column, value in self.told.items():
                getattr(state, column)[0] = value
            return output._replace(state=state)

        self.vehicle_side.vehicles.step = doctored
