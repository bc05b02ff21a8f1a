"""`python -m reflex_supervisor.nodes NAME [--ros-args ...]` runs one node of the graph."""

import contextlib
import os
import pkgutil
import sys

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.runtime.live.graph import EXIT_BAD_INPUT, EXIT_CANNOT_RUN, NODES
from reflex_supervisor.runtime.live.process import LAUNCHER_VARIABLE, Interrupts


def main() -> None:
    # First, so that a signal during the slow imports also ends the process quietly.
    interrupts = Interrupts(aborting=True)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with contextlib.suppress(KeyboardInterrupt):
            if launcher_pid := os.environ.pop(LAUNCHER_VARIABLE, None):
                interrupts.follow(int(launcher_pid))
            spec = NODES.get(sys.argv[1] if sys.argv[1:] else "")
            if spec is None:
                raise InputError(f"name a node: {', '.join(NODES)}")
            pkgutil.resolve_name(spec.shell).serve(spec, interrupts, sys.argv[2:])
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_CANNOT_RUN)
    finally:
        interrupts.ignore()


if __name__ == "__main__":
    main()
