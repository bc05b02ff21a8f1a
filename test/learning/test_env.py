import json

import numpy as np
import pytest

pytest.importorskip("pettingzoo", reason="needs the extra `learn`")
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import scenario_of

from reflex_supervisor import Simulation, load_run
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.env import ACTIONS, parallel_env
from reflex_supervisor.replay.replay import replay


def wanted(offered):
    return next(action for action in ("CHARGE_AT_1", "USE_ALT_1", "GO_AROUND", "CONTINUE") if action in offered)


def play(env, **reset):
    """Returns the requests, the sum of the rewards, and how it ended."""
    (observations, infos), requests, total = env.reset(**reset), [], 0
    while env.agents:
        asked = {agent: info["request"] for agent, info in infos.items() if info["request"]}
        requests += asked.values()
        for agent, seen in observations.items():
            offered = asked[agent]["questions"]["maneuver"]["criteria"] if agent in asked else ["CONTINUE"]
            assert {ACTIONS[number] for number in np.flatnonzero(seen["action_mask"])} == set(offered)
            assert env.observation_space(agent).contains(seen)
        actions = {agent: ACTIONS.index(wanted(r["questions"]["maneuver"]["criteria"])) for agent, r in asked.items()}
        observations, rewards, terminated, truncated, infos = env.step(actions)
        total += sum(rewards.values())
    return requests, total, (all(terminated.values()), all(truncated.values()))


@pytest.mark.parametrize("scenario", ["generated", "contacts"])
def test_pettingzoos_own_checks(scenario):
    parallel_api_test(parallel_env(scenario, drones=3, minutes=1), num_cycles=70)
    parallel_seed_test(lambda: parallel_env(scenario, drones=3, minutes=1), num_cycles=30)


def test_agents_see_what_a_model_sees_and_earn_the_score(tmp_path):
    def model(state, question):
        return wanted(question.options) if question.type == "choice" else question.options[0]

    env = parallel_env("generated", drones=4, minutes=3)
    requests, total, ending = play(env, seed=7, options={"out": tmp_path})
    sim = Simulation(
        "generated", model=model, seed=7, **env.settings.model_dump(exclude_unset=True, exclude={"model"})
    ).run()
    served = [json.loads(decision.request) for decision in sim.decisions]
    assert sorted(map(json.dumps, requests)) == sorted(map(json.dumps, served))
    assert {decision.latency_s for decision in sim.decisions} == {0.56}
    assert (total, ending, ACTIONS[0]) == (sim.summary()["score"], (False, True), "CONTINUE")
    assert total > 0
    assert replay(load_run(tmp_path).run).difference is None


def test_an_episode_terminates_with_its_missions():
    env = parallel_env(scenario_of(((100, 100), [(200, 100)])))
    assert play(env)[1:] == (1, (True, False))
    with pytest.raises(RunError, match="reset"):
        env.step({})


def test_any_action_at_all_is_safe():
    env, rng = parallel_env("generated", minutes=2, score=True), np.random.default_rng(0)
    env.reset(seed=3)
    while env.agents:
        env.step(dict(zip(env.agents, rng.integers(len(ACTIONS), size=10), strict=True)))
    summary = env.episode.simulation.summary()
    assert (summary["collisions"], summary["separation_losses"], summary["flat_batteries"]) == (0, 0, 0)
    assert summary["decisions"]["REJECTED"] > 0


def test_unseeded_episodes_differ_and_avoid_the_reported_seeds():
    env, seeds = parallel_env(drones=2), []
    for seed in 5, None, None, 5, None:
        env.reset(seed)
        seeds.append(env.episode.simulation.info.settings.seed)
    assert (seeds[:2], len(set(seeds))) == (seeds[3:], 3)
    assert min(seeds[1:3]) >= 1_000_000


def test_mistakes_are_named():
    env = parallel_env(drones=2)
    env.reset()
    for mistake, complaint in [
        (lambda: env.step({"D1": 99}), "no action 99"),
        (lambda: env.step({"D7": 0}), "no agent 'D7'"),
        (lambda: parallel_env(model="jev"), "sets this itself"),
        (lambda: parallel_env(minuets=1), "minutes"),
    ]:
        with pytest.raises(InputError, match=complaint):
            mistake()


def test_stable_baselines_trains_on_the_vectorised_form():
    sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra `sb3`, and so PyTorch")
    from reflex_supervisor.env.vector import FleetVecEnv

    env = FleetVecEnv("generated", fleets=2, drones=3, minutes=0.25, seed=1)
    model = sb3.PPO("MlpPolicy", env, n_steps=20, batch_size=60, n_epochs=1).learn(120)
    assert [episode["l"] for episode in model.ep_info_buffer] == [15] * 6
    assert env.action_masks().shape == np.shape(env.env_method("action_masks")) == (6, len(ACTIONS))
