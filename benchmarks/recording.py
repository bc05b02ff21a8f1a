"""Times the writer per tick, and each command that reads a recording, on a usual run, a long one and a wide one."""

import argparse
import tempfile
import time
from pathlib import Path

from report import measure

from reflex_supervisor.core.topics import STATE
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.writer import RunWriter

RUNS = {"usual": ("stress", 10, 30), "long": ("stress", 10, 300), "wide": ("generated", 1000, 2)}


def write_again(source: Path, folder: Path) -> str:
    """The CPU time of the writer alone, fed with a real run's messages a batch at a time."""
    run = open_run(source)
    writer, batch, ticks, spent_s = RunWriter(folder, run.info), [], 0, 0.0
    for topic, message in run.messages():
        batch.append((topic, message))
        ticks += topic is STATE
        if len(batch) == 100:
            began_s = time.process_time()
            for item in batch:
                writer.write(*item)
            spent_s += time.process_time() - began_s
            batch.clear()
    writer.close({})
    return f"{spent_s / ticks * 1e6:6.0f} microseconds of CPU per tick"


def megabytes(*paths: Path) -> str:
    return f"{sum(path.stat().st_size for path in paths) / 1e6:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    for name in parser.parse_args().runs:
        scenario, drones, minutes = RUNS[name]
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch, "run")
            measure("run", scenario, "--drones", drones, "--minutes", minutes, "--out", run)
            sizes = f"bag {megabytes(*run.glob('bag/*'))}, decisions.jsonl {megabytes(run / 'decisions.jsonl')}"
            print(f"{scenario}, {drones} drones, {minutes} min: {sizes}")
            print("  writer         ", write_again(run, Path(scratch, "again")))
            print("  inspect        ", measure("inspect", run))
            print("  export --tracks", measure("export", run, "--tracks", Path(scratch, "tracks.csv")))
            print("  export --bag   ", measure("export", run, "--bag", Path(scratch, "bag")))
            print("  replay         ", measure("replay", run), flush=True)


if __name__ == "__main__":
    main()
