"""Where each drone was at each tick."""

import csv
import heapq
import io
import math
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from reflex_supervisor.core.frames import NEVER_S, UNKNOWN, FleetState
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.topics import STATE, TRUTH
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.recording.cells import inert_cell
from reflex_supervisor.recording.reader import Run

NO_TRACK_M = 1e4  # as `sigma_m`: an imported log holds only the height


def best_states(run: Run) -> Iterator[FleetState]:
    """A frame per tick: the truth where it was recorded, else what the vehicles reported."""
    latest_s = -math.inf
    streams = run.stream(TRUTH, FleetState), run.stream(STATE, FleetState)
    for frame in heapq.merge(*streams, key=lambda frame: frame.header.time_s):
        if frame.header.time_s > latest_s:
            latest_s = frame.header.time_s
            yield frame


def measurements(frame: FleetState) -> Floats:
    """A row per drone of x, y, z and battery, with NaN for what is not known."""
    values = np.column_stack((frame.x, frame.y, frame.z, frame.battery))
    values[frame.time_s == NEVER_S, :3] = np.nan
    values[frame.sigma_m == NO_TRACK_M, :2] = np.nan
    values[frame.battery == UNKNOWN, 3] = np.nan
    return values


def write_tracks(run: Run, file: TextIO) -> int:
    """As CSV. Returns the number of rows."""
    names, modes = [_text_cell(name) for name in run.info.scenario.names], {mode.value: mode.name for mode in Mode}
    file.write("t,drone,x,y,z,battery,mode\n")
    rows = 0
    for frame in best_states(run):
        time = f"{frame.header.time_s:.3f}"
        lines = [
            f"{time},{name},{x:z.3f},{y:z.3f},{z:z.3f},{battery:z.3f},{modes.get(mode, mode)}\n"
            for name, (x, y, z, battery), mode in zip(
                names, measurements(frame).tolist(), frame.mode.tolist(), strict=True
            )
        ]
        file.write("".join(lines))
        rows += len(lines)
    return rows


def _text_cell(text: str) -> str:
    """Quoted once per drone rather than once per row."""
    cell = io.StringIO()
    csv.writer(cell, lineterminator="").writerow([inert_cell(text)])
    return cell.getvalue()
