"""The simulator as a reinforcement-learning environment. It needs the extra `learn`; docs/learning.md is the manual."""

from reflex_supervisor.env.observations import ACTIONS
from reflex_supervisor.env.parallel import FleetEnv, parallel_env

__all__ = ["ACTIONS", "FleetEnv", "parallel_env"]
