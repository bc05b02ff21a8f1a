"""PettingZoo's parallel API: an agent is a drone, and a step is one decision period."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import load_settings, override
from reflex_supervisor.env.episode import MODEL_NAME, Episode
from reflex_supervisor.env.observations import ACTIONS, OBSERVATION_SIZE
from reflex_supervisor.experiments.experiment import TRAINING_SEEDS
from reflex_supervisor.models.learned.features import LIMIT
from reflex_supervisor.models.stand_ins import MEDIAN_LATENCY_S

DEFAULTS = {"rules": "minimal", "decisions.fixed_latency_s": MEDIAN_LATENCY_S, "decisions.calls_per_minute": 1e9}
_FIXED = {"model": MODEL_NAME, "adviser": "off", "speed": "max", "decisions.together": True}

ByAgent = dict[str, Any]


class FleetEnv(ParallelEnv):  # type: ignore[misc]
    metadata = {"name": "reflex_supervisor_v0", "render_modes": [], "is_parallelizable": True}
    render_mode = None

    def __init__(
        self, scenario: str | PathLike[str] | Scenario = "generated", *, score: bool = False, **settings: Any
    ) -> None:
        """Any other keyword is a setting. With `score`, `simulation.summary()` works, at some cost in speed."""
        for key in settings.keys() & _FIXED.keys():
            raise InputError(f"{key}: the environment sets this itself; leave it out")
        self._scenario, self._score = fspath(scenario) if isinstance(scenario, PathLike) else scenario, score
        self.settings = override(override(load_settings(None, DEFAULTS), settings), _FIXED)
        if not self.settings.link_kind.is_kinematic:
            raise InputError(f"the environment flies only the kinematic link, not {self.settings.link}")
        self._rng = np.random.default_rng(self.settings.seed if "seed" in settings else None)
        self._first_seed = self.settings.seed if "seed" in settings else None
        self.possible_agents = self._describe(self.settings.seed).scenario.names
        self.agents: list[str] = []
        self.episode: Episode | None = None
        self.action_spaces = {agent: spaces.Discrete(len(ACTIONS)) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                {
                    "observation": spaces.Box(-LIMIT, LIMIT, (OBSERVATION_SIZE,), np.float32),
                    "action_mask": spaces.Box(0, 1, (len(ACTIONS),), np.int8),
                }
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """A seed gives the run of that seed. Without one, the next is drawn from those kept for training.

        `options={"out": FOLDER}` records the episode as a run.
        """
        episode = self.begin(seed, (options or {}).get("out"))
        self.agents = self.possible_agents[:]
        return self._look(episode)

    def begin(self, seed: int | None, out: str | None = None) -> Episode:
        self.close()
        seed, self._first_seed = self._first_seed if seed is None else seed, None
        if seed is None:
            seed = int(self._rng.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop))
        else:
            self._rng = np.random.default_rng(seed)
        info = self._describe(seed)
        if info.scenario.names != self.possible_agents:
            raise InputError(
                f"this scenario's fleet changes with the seed; fix it with drones={len(self.possible_agents)}"
            )
        self.episode = Episode(info, self._score, out)
        return self.episode

    def step(self, actions: Mapping[str, int]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """An agent that is left out continues. All end together: truncated by the time, or with their missions."""
        if self.episode is None or not self.agents:
            raise RunError("the episode is over, or has not begun; call reset()")
        for agent in actions.keys() - self.action_spaces.keys():
            raise InputError(f"there is no agent '{agent}'; {suggest(str(agent), self.agents)}")
        episode, agents = self.episode, self.agents
        rewards = episode.step([int(actions.get(agent, 0)) for agent in agents])
        observations, infos = self._look(episode)
        terminated, truncated = ending_of(episode)
        if terminated or truncated:
            self.close()
        by_agent = dict(zip(agents, rewards.tolist(), strict=True))
        return observations, by_agent, dict.fromkeys(agents, terminated), dict.fromkeys(agents, truncated), infos

    def close(self) -> None:
        self.agents = []
        if self.episode:
            self.episode.simulation.close()

    def render(self) -> None:
        """Record an episode, and open it with `view`."""

    def _describe(self, seed: int) -> RunInfo:
        settings = override(self.settings, {"seed": int(seed)})
        return describe_run(load_scenario(self._scenario, settings), settings)

    def _look(self, episode: Episode) -> tuple[ByAgent, ByAgent]:
        seen = zip(self.agents, *episode.observe(), strict=True)
        observations = {agent: {"observation": observation, "action_mask": mask} for agent, observation, mask in seen}
        return observations, {
            agent: {"request": episode.requests.get(index)} for index, agent in enumerate(self.agents)
        }


def ending_of(episode: Episode) -> tuple[bool, bool]:
    """Whether it is terminated, and whether truncated."""
    simulation = episode.simulation
    is_over = simulation.is_over
    is_out_of_time = is_over and simulation.time_s >= simulation.info.settings.minutes * 60 - 1e-6
    return is_over and not is_out_of_time, is_out_of_time


def parallel_env(scenario: str | PathLike[str] | Scenario = "generated", **settings: Any) -> FleetEnv:
    return FleetEnv(scenario, **settings)
