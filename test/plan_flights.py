"""Flies a scenario in the kinematic mode, and measures the tracks against its steps with geometry of its own."""

import itertools

import numpy as np

from reflex_supervisor.core import topics
from reflex_supervisor.runtime.simulation import Simulation

T, X, Y, Z, SPEED, UP, BATTERY = range(7)


class Flight:
    """Until every drone has done its mission and is down, or for `minutes`."""

    def __init__(self, scenario, minutes=15, each_tick=None, **settings):
        self.scenario, self.events, samples = scenario, [], {topics.STATE: [], topics.TRUTH: []}
        waiting = {drone.name for index, drone in enumerate(scenario.drones) if not scenario.loops(index)}
        self._waiting, self._names = waiting, set(waiting)

        def hear(topic, message):
            if topic in samples:
                samples[topic].append((message.header.time_s, message.matrix))
            elif topic == topics.EVENTS:
                self.events.append(message)
                waiting.difference_update(message.drones if message.kind == "mission" else ())

        settings = {"model": "scripted", "minutes": minutes} | settings
        self.simulation = simulation = Simulation(scenario, listeners=[hear], history=False, **settings)
        for _ in range(round(minutes * 600)):
            simulation.tick()
            if each_tick:
                each_tick(simulation)
            if self._names and not waiting and not self._is_up(simulation):
                break
        self.summary = simulation.summary()
        times, frames = zip(*samples[topics.TRUTH] or samples[topics.STATE], strict=True)
        column = dict(zip(simulation.state.columns, np.transpose(frames, (2, 1, 0)), strict=True))
        column |= {"time": np.broadcast_to(times, column["x"].shape), "speed": np.hypot(column["vx"], column["vy"])}
        self.tracks = np.stack([column[name] for name in ("time", "x", "y", "z", "speed", "airborne", "battery")], -1)

    def _is_up(self, simulation):
        return any(simulation.state.airborne[self.scenario.names.index(name)] for name in self._names)

    def of_kind(self, kind):
        return [event for event in self.events if event.kind == kind]

    def track(self, index=0):
        """With x and y from the first drone's pad."""
        return self.tracks[index] - (0, *self.scenario.drones[0].pad, 0, 0, 0, 0)

    def takeoffs(self, index=0):
        return int((np.diff(self.tracks[index][:, UP]) > 0).sum())

    def places(self, index=0):
        steps, terrain = self.scenario.steps_of(self.scenario.drones[index]), self.scenario.map.terrain
        grounds = terrain.heights_at(np.array([step.to for step in steps])) if terrain else np.zeros(len(steps))
        return np.array(
            [(*step.to, step.height or ground + step.above_ground) for step, ground in zip(steps, grounds, strict=True)]
        )

    def passes(self, start, end, indexes=(0,), within_m=1.5):
        """How often each metre of a line was flown forwards, and the fastest speed on it."""
        start, way = np.array(start, float), np.subtract(end, start)
        length_m = np.hypot(*way[:2])
        counts, fastest = np.zeros(int(length_m) + 1, int), 0
        for track in self.tracks[list(indexes)]:
            along = (track[:, X:Z] - start[:2]) @ way[:2] / length_m
            near = np.linalg.norm(track[:, X:SPEED] - start - np.outer(along / length_m, way), axis=1) <= within_m
            on = near[1:] & near[:-1] & (along[1:] > along[:-1])
            metres = np.ceil(along).clip(0, len(counts)).astype(int)
            for first, last in zip(metres[:-1][on], metres[1:][on], strict=True):
                counts[first:last] += 1
            fastest = max(fastest, track[1:][on & (along[1:] > 0) & (along[1:] < length_m), SPEED].max(initial=0))
        return counts[3:-3], fastest

    def check_as_drawn(self, index=0, within_m=1.5):
        """Every leg, at its height and no faster than its speed, and every wait."""
        steps, track = self.scenario.steps_of(self.scenario.drones[index]), self.tracks[index]
        for (before, start), (step, end) in itertools.pairwise(zip(steps, self.places(index), strict=True)):
            if np.hypot(*(end - start)[:2]) > 8 and not (before.land or step.above_ground):
                counts, fastest = self.passes(start, end, [index], within_m)
                assert counts.all(), f"{(counts == 0).sum()} m of the leg to {end} were not flown"
                assert fastest <= step.speed + 0.3 or counts.max() > 1, f"{fastest} m/s on the leg to {end}"
        for step, place in zip(steps, self.places(index), strict=True):
            there = np.linalg.norm((track[:, X:SPEED] - place)[:, : 2 if step.land else 3], axis=1) < 1 + within_m
            assert (there & (track[:, UP] != step.land)).sum() / 10 > step.wait_s, f"no wait at {place}"

    def check_clean(self):
        harm = ("collisions", "separation_losses", "flat_batteries", "off_site_landings", "ground_strikes")
        assert not (counts := {name: self.summary[name] for name in harm if self.summary[name]}), counts
        faults = [self.summary[name] for name in ("off_plan", "alarms", "recoveries")]
        assert not any(faults), faults
