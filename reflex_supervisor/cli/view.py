"""The `view` command."""

import contextlib
import secrets
import signal
import sys

from reflex_supervisor.cli import options


def view(
    path: options.RunPath, port: options.Port = None, host: options.Host = None, namespace: options.Namespace = None
) -> None:
    """Open a recorded run in the dashboard, with a timeline to scrub."""
    from reflex_supervisor.dashboard.board import Board
    from reflex_supervisor.dashboard.playback import load_recording
    from reflex_supervisor.dashboard.server import serving
    from reflex_supervisor.recording.reader import open_run
    from reflex_supervisor.runtime.live.address import LOOPBACK, claim_port, page_address

    run, board, host, token = open_run(path, namespace), Board(), host or LOOPBACK, secrets.token_urlsafe(18)
    for number in (signal.SIGINT, signal.SIGTERM):  # a background job inherits an ignored SIGINT
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), claim_port(host, port) as port, serving(board, host, port, token):
        print(f"Dashboard: {page_address(host, port, token)} (Ctrl-C stops it)", flush=True)
        load_recording(run, board)
        if board.problems:
            print(f"The recording is incomplete: {'; '.join(board.problems)}", file=sys.stderr)
        signal.pause()
