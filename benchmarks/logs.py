"""Times `import-log` on a ULog that holds nothing but what it reads, which is the worst case for memory."""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np
from report import measure

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from logged import px4_topics, write_ulog

RATE_HZ, BYTES_A_SAMPLE = 1000, 110


def write_circles(path: Path, megabytes: int) -> None:
    time_s = np.arange(megabytes * 1_000_000 // BYTES_A_SAMPLE) / RATE_HZ
    places = np.column_stack((100 * np.sin(time_s / 10), 100 * np.cos(time_s / 10), np.minimum(time_s, 40)))
    write_ulog(path, px4_topics(time_s, places, boot_s=-9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "long.ulg")
        with multiprocessing.Pool(1) as pool:  # or its memory would count as the command's
            pool.apply(write_circles, (log, parser.parse_args().megabytes))
        print(f"{log.stat().st_size / 1e6:.0f} MB:", measure("import-log", log, "--out", Path(scratch, "run")))


if __name__ == "__main__":
    main()
