"""Measures how far a vehicle leaves the air that the backstop would hold for it, under random targets."""

import math
import random

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.vocabulary import Verb

_ANGLES = np.arange(32) * np.pi / 16
_FACES = np.array([*((math.cos(angle), math.sin(angle), 0) for angle in _ANGLES), (0, 0, 1), (0, 0, -1)])


def _targets(link, performance, draw):
    """One for each tick: far and near places, sharp turns, reversals, holds and a moving lead, at changing levels."""
    level = 60
    while True:
        drone, kind = link.drone, draw.choice(("far", "far", "near", "turn", "back", "here", "hold", "lead", "lead"))
        turn, distance = {
            "far": (draw.uniform(-math.pi, math.pi), draw.uniform(40, 150)),
            "near": (draw.uniform(-math.pi, math.pi), draw.uniform(3, 30)),
            "turn": (draw.choice((-1, 1)) * math.pi / 2, draw.uniform(10, 100)),
            "back": (math.pi, 80),
            "here": (0, 0),
            "hold": (0, math.dist(braking_point(drone, performance, 0.0)[:2], (drone.x, drone.y))),
            "lead": (draw.uniform(-1, 1), 60),
        }[kind]
        heading, speed = math.atan2(drone.vy, drone.vx) + turn, draw.choice((15, 15, 15, 9, 5))
        for _ in range(draw.choice((3, 10, 20, 30, 50, 80))):
            drone = link.drone if kind == "lead" else drone
            level = draw.choice((40, 50, 60, 70)) if draw.random() < 0.015 else level
            yield (drone.x + distance * math.cos(heading), drone.y + distance * math.sin(heading), level), speed


def straying(link, seconds, seed):
    """The worst, horizontally and vertically, in metres."""
    airspace = Airspace(link.fleet.info)
    performance, lifetime_s = airspace.performance.rows[0], airspace.site.lifetime_s
    link.take_off(60)
    live = [(link.now_s, (link.drone.x, link.drone.y, 60))]
    reach, worst, end_s = _FACES @ live[0][1], np.zeros(len(_FACES)), link.now_s + seconds
    for target, speed in _targets(link, performance, random.Random(seed)):
        link.order(Verb.GOTO, *target, speed)
        link.tick()
        drone, position = link.drone, (link.drone.x, link.drone.y, link.drone.z)
        worst = np.maximum(worst, _FACES @ position - reach)
        live.append((link.now_s, target))
        while len(live) > 1 and drone.confirmed_s >= live[1][0] + lifetime_s:
            del live[0]
        corners = np.array([position, braking_point(drone, performance, 0.0), *(place for _, place in live)])
        reach = np.minimum(np.maximum(reach, _FACES @ target), (corners @ _FACES.T).max(axis=0))
        if link.now_s > end_s:
            return worst[:-2].max(), worst[-2:].max()
    raise AssertionError
