"""Trains one policy for all drones with Stable-Baselines3, and scores it against the `random` model.

Needs the extra `sb3`. Usage: python train_ppo.py [STEPS]
"""

import sys

from stable_baselines3 import PPO

from reflex_supervisor import Simulation
from reflex_supervisor.env.vector import FleetVecEnv

SETTINGS = {"rules": "minimal", "minutes": 10, "decisions": {"ask": "needed", "period_s": 2}}
UNSEEN = range(1, 6)  # training draws its maps from seeds of a million and more


def score(policy, seed):
    env = FleetVecEnv("generated", seed=seed, **SETTINGS)
    observations, total, done = env.reset(), 0.0, [False]
    while not done[0]:
        observations, rewards, done, _ = env.step(policy.predict(observations)[0])
        total += rewards.sum()
    return total


env = FleetVecEnv("generated", fleets=4, **SETTINGS)
policy = PPO("MlpPolicy", env, n_steps=100, batch_size=500, n_epochs=4, learning_rate=3e-3, gamma=0.97, seed=10**6)
policy.learn(int(sys.argv[1]) if sys.argv[1:] else 120_000)
trained = [score(policy, seed) for seed in UNSEEN]
chance = [Simulation("generated", model="random", seed=seed, **SETTINGS).run().summary()["score"] for seed in UNSEEN]
print(f"mean score: trained {sum(trained) / len(UNSEEN):.1f}, random {sum(chance) / len(UNSEEN):.1f}")
