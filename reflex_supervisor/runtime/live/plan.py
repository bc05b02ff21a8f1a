"""Everything that both launchers do before they start a node: check, claim, compile, and work out each command."""

import contextlib
import itertools
import json
import os
import re
import secrets
import shutil
import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.run_info import new_id
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.models.links import check_model
from reflex_supervisor.recording.bag import BAG_FOLDER
from reflex_supervisor.recording.writer import claim_folder
from reflex_supervisor.runtime.live.graph import GRAPH, NODES, RECORDER, VEHICLE, NodeSpec
from reflex_supervisor.runtime.live.network import absolute_namespace, require_ros
from reflex_supervisor.runtime.live.options import NodeOptions, check_live, flatten
from reflex_supervisor.runtime.live.orders import TOKEN_VARIABLE, operator_token
from reflex_supervisor.runtime.live.process import LAUNCHER_VARIABLE
from reflex_supervisor.runtime.loop import warm_up

SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Request:
    options: NodeOptions
    settings: Settings
    namespace: str | None = None  # None: the root, or for a simulation the first free one
    nodes: str | None = None  # those to start on this machine, with commas between; None: all


class Plan:
    """Holds the namespace and the scratch folder until it is closed."""

    def __init__(self, request: Request, say: Callable[[str], None]) -> None:
        """What is said is for the operator's eyes and for no log: it may hold the token."""
        options, self.settings = request.options, request.settings
        self.specs = _chosen_nodes(request.nodes)
        self.namespace = absolute_namespace(request.namespace)
        self.real = self.settings.link == "mavlink"
        self.environment = {LAUNCHER_VARIABLE: str(os.getpid())}
        self._say = say
        check_live(self.settings, options.start)
        if options.out and not options.record:
            raise InputError("--out and --no-record contradict each other; drop one")
        require_ros()
        owns_run = VEHICLE in self.specs
        name = load_scenario(options.scenario, self.settings).name if owns_run else "run"
        if NODES["supervisor"] in self.specs:
            check_model(self.settings)
        with contextlib.ExitStack() as held:
            claimed: dict[str, object] = {}
            if owns_run:
                self._claim_namespace(held, may_move=request.namespace is None and not self.real)
                scratch = Path(tempfile.mkdtemp(prefix="reflex-supervisor-", dir="/dev/shm"))
                held.callback(shutil.rmtree, scratch, ignore_errors=True)
                claimed = {"run_id": new_id(), "scratch": scratch}
            if self.real:
                self._settle_token()
            self.folder = None
            if options.record and (owns_run or RECORDER in self.specs):
                self.folder = claim_folder(options.out, name)
                held.callback(_remove_if_empty, self.folder)
            self._options = options.model_copy(update=claimed | {"folder": self.folder})
            say("Preparing; the first run on a machine compiles for up to a minute")
            warm_up(self.settings)
            self._held = held.pop_all()
        if owns_run and not options.start:
            where = "" if self.namespace == "/" else f" --namespace {self.namespace}"
            self._say(f"Nothing launches until: reflex-supervisor order start{where}")

    def arguments(self, spec: NodeSpec) -> list[str]:
        """For the Python interpreter."""
        values = flatten(self._options.model_dump(mode="json", exclude_defaults=True))
        if spec is VEHICLE:
            values |= flatten(self.settings.model_dump(mode="json", exclude_defaults=True))
        assignments = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
        parameters = itertools.chain.from_iterable(("-p", assignment) for assignment in assignments)
        return ["-m", "reflex_supervisor.nodes", spec.name, "--ros-args", *parameters, "--"]

    def close(self) -> None:
        self._held.close()

    def _claim_namespace(self, held: contextlib.ExitStack, may_move: bool) -> None:
        """An abstract socket is a lock that dies with its process and reaches as far as localhost does."""
        domain = os.environ.get("ROS_DOMAIN_ID") or "0"
        lock = held.enter_context(socket.socket(socket.AF_UNIX))
        for number in range(2, 100):
            with contextlib.suppress(OSError):
                lock.bind(f"\0reflex-supervisor-{crc32(f'{domain}{self.namespace}'.encode())}")
                if number > 2:
                    self._say(f"Another run has the root namespace, so this one is in {self.namespace}")
                return
            if not may_move:
                break
            self.namespace = f"/run{number}"
        raise InputError(f"another run on this machine has the namespace {self.namespace}; give this one its own")

    def _settle_token(self) -> None:
        if not operator_token():
            self.environment[TOKEN_VARIABLE] = token = secrets.token_urlsafe(18)
            self._say(f"Operator's token, needed to launch: {token}")
        elif len(operator_token()) < SHORTEST_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} is too easy to guess; use {SHORTEST_TOKEN} characters, or unset it")


def _chosen_nodes(names: str | None) -> tuple[NodeSpec, ...]:
    chosen = re.findall(r"[^,\s]+", names or "")
    for name in chosen:
        if name not in NODES:
            raise InputError(f"nodes: there is no '{name}'; {suggest(name, list(NODES))}")
    return tuple(spec for spec in GRAPH if spec.name in chosen or not chosen)


def _remove_if_empty(folder: Path) -> None:
    for path in (folder / BAG_FOLDER, folder):
        with contextlib.suppress(OSError):
            path.rmdir()
