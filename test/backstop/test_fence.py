import pytest
import shapely
from support import HARM, Sortie, scenario_of

from reflex_supervisor.core.frames import Header, Intents
from reflex_supervisor.core.ports import SupervisorOutput
from reflex_supervisor.core.vocabulary import Cause, Verb

YARD = [(-50, -120), (450, -150), (460, 130), (-60, 120)]
HOUSE = [(100, -60), (160, -50), (150, 70), (90, 40)]
FENCE = {"inclusions": [{"polygon": YARD}], "exclusions": [{"polygon": HOUSE}, {"centre": (280, 0), "radius": 40}]}
ALLOWED = shapely.Polygon(YARD, [HOUSE]).difference(shapely.Point(280, 0).buffer(40))
SCENARIO = scenario_of(((0, 0), [(400, 0)]), site={"fence": FENCE}, energy={"hover_drain": 0.2})


def inside(sortie):
    def check():
        assert ALLOWED.contains(shapely.Point(sortie.drone().x, sortie.drone().y))
        assert sortie.drone().z <= 75

    return check


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
def test_routes_lead_around_exclusions(vehicle):
    sortie = Sortie(SCENARIO, vehicle=vehicle)
    sortie.fly(170, inside(sortie))
    assert [event.kind for event in sortie.of_kind("mission", "landing", *HARM)] == ["mission", "landing"]


@pytest.mark.parametrize("goal", [(400, 0), (0, 900), (-900, -300)])
def test_the_backstop_holds_the_fence_and_the_ceiling_whatever_is_intended(goal):
    class Heedless:
        def step(self, now_s, *_):
            intents = Intents.of({"verb": Verb.TAKEOFF, "x": goal[0], "y": goal[1], "z": 500, "speed": 15})
            intents.header = Header(sortie.info.run_id, time_s=now_s)
            return SupervisorOutput(intents, [], [], [])

    sortie = Sortie(SCENARIO, model="none")
    sortie.supervisor = Heedless()
    assert sortie.fly(60, inside(sortie)).commands.cause[0] == Cause.FENCE
