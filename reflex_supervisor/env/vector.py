"""Fleets as one Stable-Baselines3 `VecEnv` with a slot per drone, so that all drones learn one policy."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.env.parallel import FleetEnv, ending_of
from reflex_supervisor.models.learned.features import Numbers


class FleetVecEnv(VecEnv):  # type: ignore[misc]
    """An observation is the flat vector, which also holds what is on offer. A fleet that ends begins anew."""

    def __init__(
        self, scenario: str | PathLike[str] | Scenario = "generated", fleets: int = 1, **settings: Any
    ) -> None:
        if not 1 <= fleets <= 1000:
            raise InputError(f"fleets: should be from 1 to 1,000, not {fleets}")
        self._first_seed, self._fleets = (
            settings.pop("seed", None),
            [FleetEnv(scenario, **settings) for _ in range(fleets)],
        )
        first = self._fleets[0]
        agent, self._drones = first.possible_agents[0], len(first.possible_agents)
        super().__init__(
            fleets * self._drones, first.observation_space(agent)["observation"], first.action_space(agent)
        )
        self._actions, self._returns = np.zeros((fleets, self._drones), int), np.zeros((fleets, self._drones))
        self._masks, self._steps = np.zeros((fleets, self._drones, self.action_space.n), np.bool_), [0] * fleets

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Of the next reset; the fleets count up from it."""
        self._first_seed = seed
        return [None if seed is None else seed + slot // self._drones for slot in range(self.num_envs)]

    def reset(self) -> Numbers:
        seeds = self.seed(self._first_seed)[:: self._drones]
        self._first_seed = None
        return np.concatenate([self._begin(number, seed) for number, seed in enumerate(seeds)])

    def step_async(self, actions: NDArray[np.integer]) -> None:
        self._actions = np.reshape(actions, self._actions.shape)

    def step_wait(self) -> tuple[Numbers, Numbers, NDArray[np.bool_], list[dict[str, Any]]]:
        observations, rewards, ends, infos = zip(*map(self._step, range(len(self._fleets))), strict=True)
        flat = [info for fleet in infos for info in fleet]
        return (
            np.concatenate(observations),
            np.concatenate(rewards, dtype=np.float32),
            np.repeat(ends, self._drones),
            flat,
        )

    def action_masks(self) -> NDArray[np.bool_]:
        """As sb3-contrib's MaskablePPO asks for them."""
        return self._masks.reshape(self.num_envs, -1).copy()

    def close(self) -> None:
        for fleet in self._fleets:
            fleet.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        slots = self._get_indices(indices)
        return [
            getattr(self if attr_name == "action_masks" else self._fleets[slot // self._drones], attr_name)
            for slot in slots
        ]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        for slot in self._get_indices(indices):
            setattr(self._fleets[slot // self._drones], attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **named: Any) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks()[list(self._get_indices(indices))])
        return [method(*arguments, **named) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _begin(self, number: int, seed: int | None) -> Numbers:
        self._returns[number], self._steps[number] = 0, 0
        observations, self._masks[number] = self._fleets[number].begin(seed).observe()
        return observations

    def _step(self, number: int) -> tuple[Numbers, NDArray[np.float64], bool, list[dict[str, Any]]]:
        episode = self._fleets[number].episode
        assert episode, "Stable-Baselines3 resets first"
        rewards = episode.step(self._actions[number].tolist())
        observations, self._masks[number] = episode.observe()
        self._returns[number] += rewards
        self._steps[number] += 1
        terminated, truncated = ending_of(episode)
        if not (terminated or truncated):
            return observations, rewards, False, [{} for _ in rewards]
        infos = [
            {
                "terminal_observation": last,
                "TimeLimit.truncated": truncated,
                "episode": {"r": total, "l": self._steps[number]},
            }
            for last, total in zip(observations, self._returns[number].tolist(), strict=True)
        ]
        return self._begin(number, None), rewards, True, infos
