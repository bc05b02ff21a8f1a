"""The `serve-model` command."""

import contextlib
import math
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.core.errors import InputError


def serve_model(
    name: Annotated[str, Argument(metavar="NAME", help="learned, a trained folder, a stand-in, nli or a plug-in.")],
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = 8000,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Of a stand-in's jitter and latency.")] = 1,
    latency_s: Annotated[float | None, Option(min=0, max=600, help="Default: a stand-in draws its own.")] = None,
    calls_per_minute: Annotated[int | None, Option(min=1, help="Answer 429 above this; default: no limit.")] = None,
    require_key: Annotated[bool, Option("--require-key", help="Accept only the key in TYPESAFE_API_KEY.")] = False,
) -> None:
    """Put a built-in model behind Jev's HTTP interface."""
    from reflex_supervisor.core.rate_limit import RateLimiter
    from reflex_supervisor.models.endpoint import JEV_KEY_VARIABLE, read_key
    from reflex_supervisor.models.links import open_answerer
    from reflex_supervisor.models.server import HOST, ServedModel, make_server
    from reflex_supervisor.runtime.live.address import open_listener

    key = read_key(JEV_KEY_VARIABLE) if require_key else None
    if require_key and key is None:
        raise InputError(f"--require-key: set {JEV_KEY_VARIABLE} to the key that clients must send")
    if latency_s is not None and math.isnan(latency_s):
        raise InputError("--latency-s: give a number of seconds, such as 0.5")
    if name in ("jev", "none"):
        raise InputError(
            f"'{name}' does not run on this machine; serve learned, a trained folder, a stand-in, nli or a plug-in"
        )
    limiter = RateLimiter(calls_per_minute) if calls_per_minute else None
    with open_listener(HOST, port) as listener, contextlib.suppress(KeyboardInterrupt):
        server = make_server(ServedModel(name, open_answerer(name, seed), key, latency_s, limiter))
        print(f"Serving {name} at http://{HOST}:{listener.getsockname()[1]} (Ctrl-C stops it)", flush=True)
        server.run([listener])
