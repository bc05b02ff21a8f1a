"""Leads the simulators' process group, and ends it once the process named on the command line is gone.

Run as a script, by path, so it imports nothing of ours.
"""

import contextlib
import os
import select
import signal
import sys
import time

GRACE_S = 4.0  # for PX4 to close its log


def main(owner_pid: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with contextlib.suppress(ProcessLookupError):
        select.select([os.pidfd_open(owner_pid)], [], [])
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_S)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]))
