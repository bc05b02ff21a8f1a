"""The days on which the choice of jobs is learnt."""

import numpy as np

from reflex_supervisor import Simulation
from reflex_supervisor.models.learned.network import Perceptron
from reflex_supervisor.models.learned.weights import ENDS, load_networks
from reflex_supervisor.models.links import trained_folder
from reflex_supervisor.training import reinforcement
from reflex_supervisor.training.day_batches import lay_out, play


def earned(network, day):
    """In mean jobs."""
    return play([day], lambda rows, groups: (groups.best(network(rows)[:, 0]), np.ones(1))).rewards.sum()


def test_a_quick_day_earns_about_what_the_same_day_does_when_it_is_flown():
    sim = Simulation(
        "jobs", drones=4, seed=3, model="learned", rules="minimal", decisions={"ask": "needed"}, history=False
    )
    flown = sim.run().summary()["score"] / np.mean([job.value for job in sim.info.scenario.jobs])
    assert 0.85 < earned(load_networks(trained_folder("learned")).work, lay_out((4, 3))) / flown < 1.15


def test_reinforcement_improves_a_policy_that_knows_nothing(monkeypatch):
    for name, value in {"DAYS_PER_ROUND": 24, "CRITIC_FIRST": 2, "BATCH": 128, "RATE": 4e-3}.items():
        monkeypatch.setattr(reinforcement, name, value)
    rng, history = np.random.default_rng(0), []
    policy = Perceptron.random((ENDS["work"][0], 16, 1), rng)
    reinforcement.reinforce(policy, [lay_out((2, seed)) for seed in range(4)], 30, rng, history.append)
    assert np.mean(history[-5:]) > 1.15 * np.mean(history[:3])
