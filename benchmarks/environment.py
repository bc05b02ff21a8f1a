"""Agent steps a second, beside `mpe2`'s simple_spread with as many agents, and the learned model's time to answer.

Needs the extra `learn`, and `pip install mpe2`. Times are CPU time; resets are included, and choosing actions is not.
"""

import argparse
import statistics
import time

import numpy as np
from mpe2 import simple_spread_v4

from reflex_supervisor import Simulation
from reflex_supervisor.env import parallel_env
from reflex_supervisor.models.links import open_answerer


def agent_steps_per_second(env, steps: int, seed: int) -> float:
    """Each agent picks at random among the actions that are open to it."""
    rng, spent_s, taken = np.random.default_rng(seed), 0.0, 0
    env.reset(seed=seed)
    for step in range(steps):
        began_s = time.process_time()
        if step == 0 or not env.agents:
            seen, _ = env.reset()
        spent_s += time.process_time() - began_s
        masks = {agent: each["action_mask"] if isinstance(each, dict) else np.ones(5) for agent, each in seen.items()}
        actions = {agent: rng.choice(np.flatnonzero(mask)) for agent, mask in masks.items()}
        began_s = time.process_time()
        seen, *_ = env.step(actions)
        spent_s, taken = spent_s + time.process_time() - began_s, taken + len(actions)
    return taken / spent_s


def answer_times_ms(scenario: str) -> list[float]:
    answer, times = open_answerer("learned", 1), []
    for decision in Simulation(scenario, model="learned", rules="minimal", minutes=2).run().decisions:
        began_s = time.process_time()
        answer(decision.request.encode())
        times.append(1000 * (time.process_time() - began_s))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=10)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    envs = {
        "simple_spread": simple_spread_v4.parallel_env(N=arguments.agents),
        "generated": parallel_env("generated", drones=arguments.agents),
        "generated, asking when needed": parallel_env(
            "generated", drones=arguments.agents, decisions={"ask": "needed"}
        ),
    }
    for env in envs.values():
        agent_steps_per_second(env, 100, 0)  # loads the kernels
    rounds = [
        {name: agent_steps_per_second(env, arguments.steps, seed) for name, env in envs.items()}
        for seed in range(1, arguments.rounds + 1)
    ]
    for name in envs:
        ratio = statistics.median(speeds[name] / speeds["simple_spread"] for speeds in rounds)
        print(
            f"{name}: {statistics.median(speeds[name] for speeds in rounds):,.0f} agent steps a second, {ratio:.1f}x",
            flush=True,
        )
    for scenario in "generated", "jobs":
        median, slow = np.percentile(answer_times_ms(scenario), [50, 99])
        print(f"learned on {scenario}: {median:.2f} ms an answer, {slow:.2f} ms at the 99th percentile")


if __name__ == "__main__":
    main()
