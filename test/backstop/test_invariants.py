"""Both invariants, in whole flights, against intents that no rule has vetted."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BAD_LINK, HARM, Sortie, seeded

from reflex_supervisor.backstop.volumes import COMPASS, DOWN, EASTWARD, FACES, NORTHWARD, UP, widest_face
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import landing_cost
from reflex_supervisor.core.frames import Header, Intents
from reflex_supervisor.core.ports import SupervisorOutput
from reflex_supervisor.core.vocabulary import Mode, Verb


class Saboteur:
    """Takes the supervisor's place: flies drones at each other, into the wind, and down onto whatever is below."""

    def __init__(self, info, seed):
        self._info, self._rng = info, np.random.default_rng(seed)
        self._intents = Intents.zeros(len(info.scenario.drones))

    def step(self, now_s, state, commands, replies):
        rng, intents = self._rng, self._intents.copy()
        for index in np.flatnonzero(rng.random(len(intents)) < 0.05):
            intent, victim = intents.rows[index], state.rows[rng.integers(len(intents))]
            intent.x, intent.y, intent.z = (victim.x, victim.y, victim.z) if rng.random() < 0.7 else (200, 150, 200)
            intent.speed, intent.mode = rng.choice([0, 5, 15, 15, 99]), Mode.MISSION
            intent.verb = rng.choice([Verb.GOTO, Verb.LAND, Verb.STAY], p=[0.92, 0.04, 0.04])
        intents.verb[(state.airborne == 0) & (state.battery > 30)] = Verb.TAKEOFF
        intents.header = Header(self._info.run_id, 1, 0, now_s)
        self._intents = intents
        return SupervisorOutput(intents, [], [], [])


def check(sortie, airspace):
    ledger, truth = sortie.backstop.ledger, sortie.truth
    flying = np.flatnonzero(truth.airborne)
    for a, b in itertools.combinations(flying, 2):
        slack = widest_face(ledger.reach[a], ledger.paddings[a], ledger.reach[b], ledger.paddings[b], FACES)[1]
        assert slack >= -1e-6, "volumes stay disjoint"
    for index in flying:
        drone, reach, performance = truth.rows[index], ledger.reach[index], airspace.performance.rows[index]
        assert (drone.x * EASTWARD + drone.y * NORTHWARD - reach[:COMPASS]).max() <= performance.margin, "inside"
        assert max(drone.z - reach[UP], -drone.z - reach[DOWN]) <= performance.vertical_margin, "inside"
        target = sortie.commands.rows[index]
        spots = ((drone.x, drone.y), (target.x, target.y))
        cost = min(landing_cost(x, y, drone.z, performance, airspace.site, airspace.winds.rows) for x, y in spots)
        assert drone.battery > cost or drone.mode == Mode.LANDING, "a landing stays affordable"


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
@pytest.mark.parametrize("faults", [{}, BAD_LINK | {"gust_m": 1}], ids=["perfect", "faulty"])
@seeded(2)
@given(seed=st.integers(1, 10_000))
def test_both_invariants_hold_whatever_is_intended(vehicle, faults, seed):
    sortie = Sortie("stress", model="none", vehicle=vehicle, faults=faults, seed=seed)
    sortie.supervisor, airspace = Saboteur(sortie.info, seed), Airspace(sortie.info)
    for _ in range(500):
        check(sortie.fly(0.4), airspace)
    assert sortie.of_kind("recovery"), "the test must reach the end of some battery"
    assert not sortie.of_kind(*HARM, "alarm")


@pytest.mark.parametrize("model", ["hostile", "random"])
@pytest.mark.parametrize("scenario", ["stress", "generated"])
def test_no_model_does_harm_over_a_bad_link(scenario, model):
    assert not Sortie(scenario, model=model, faults=BAD_LINK).fly(300).of_kind(*HARM, "alarm")


def test_the_same_intents_do_harm_without_the_backstop():
    sortie = Sortie("stress", model="none", backstop="off")
    sortie.supervisor = Saboteur(sortie.info, 1)
    assert sortie.fly(200).of_kind("collision")
