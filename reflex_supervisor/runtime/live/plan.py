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
from typing import Any
from zlib import crc32

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.run_info import new_id
from reflex_supervisor.core.settings import Settings, override
from reflex_supervisor.models.links import check_model
from reflex_supervisor.recording.bag import BAG_FOLDER
from reflex_supervisor.recording.writer import claim_folder
from reflex_supervisor.runtime.live.address import claim_port, once_listening, page_address
from reflex_supervisor.runtime.live.graph import DASHBOARD, GRAPH, NODES, RECORDER, VEHICLE, NodeSpec
from reflex_supervisor.runtime.live.network import absolute_namespace, require_ros
from reflex_supervisor.runtime.live.options import NodeOptions, check_live, flatten
from reflex_supervisor.runtime.live.orders import SHORTEST_TOKEN, TOKEN_VARIABLE, operator_token
from reflex_supervisor.runtime.live.process import LAUNCHER_VARIABLE
from reflex_supervisor.runtime.warm_up import warm_up
from reflex_supervisor.vehicles.px4.fleet_file import load_fleet


@dataclass(frozen=True)
class LaunchRequest:
    options: NodeOptions
    settings: Settings
    namespace: str | None = None  # None: the root, or for a simulation the first free one
    nodes: str | None = None  # those to start on this machine, with commas between; None: all


class LaunchPlan:
    """Holds the namespace and the scratch folder until it is closed."""

    def __init__(self, request: LaunchRequest, say: Callable[[str], None]) -> None:
        """What is said is for the operator's eyes and for no log: it may hold the token."""
        options, self.settings = request.options, request.settings
        self.specs = tuple(spec for spec in _chosen_nodes(request.nodes) if options.dashboard or spec is not DASHBOARD)
        self.namespace = absolute_namespace(request.namespace)
        self.real = self.settings.link_kind.is_real
        self.environment = {LAUNCHER_VARIABLE: str(os.getpid())}
        self._say = say
        check_live(self.settings, options.start)
        if options.out and not options.record:
            raise InputError("--out and --no-record contradict each other; drop one")
        require_ros()
        owns_run = VEHICLE in self.specs
        scenario = load_scenario(options.scenario, self.settings) if owns_run else None
        if NODES["supervisor"] in self.specs:
            check_model(self.settings)
        has_dashboard = DASHBOARD in self.specs
        self._run_held = contextlib.ExitStack()
        with contextlib.ExitStack() as held:
            held.callback(self._run_held.close)
            if owns_run:
                self._claim_namespace(held, may_move=request.namespace is None and not self.real)
            # The vehicle node would refuse a bad fleet file too, but only once the graph has started.
            if scenario and self.real and self.settings.link_kind.autopilot == "PX4":
                load_fleet(scenario, self.settings.px4)
            port = held.enter_context(claim_port(options.host, options.port)) if has_dashboard else None
            token = self._settle_token() if self.real or has_dashboard else ""
            # A Reset restarts the nodes of this machine only.
            resettable = options.resettable and not self.real and all(s in self.specs for s in GRAPH if s.essential)
            options = options.model_copy(update={"port": port, "resettable": resettable})
            self._claim_run(options, scenario.name if scenario else "run")
            if port:
                address = page_address(options.host, port, token)
                held.enter_context(once_listening(options.host, port, lambda: say(f"Dashboard: {address}")))
            self._held = held.pop_all()
        if owns_run and not options.start:
            where = "" if self.namespace == "/" else f" --namespace {self.namespace}"
            self._say(f"Nothing launches until: reflex-supervisor order start{where}")

    def renew(self, scenario: str, overrides: dict[str, Any]) -> None:
        """For another run in the same namespace, once the last one's nodes are gone. It waits for the operator."""
        self.settings = override(self.settings, overrides)
        self._run_held.close()
        options = self._options.model_copy(update={"scenario": scenario, "start": False, "out": None, "stays": True})
        self._claim_run(options, load_scenario(scenario, self.settings).name)

    def arguments(self, spec: NodeSpec) -> list[str]:
        """For the Python interpreter."""
        values = flatten(self._options.model_dump(mode="json", exclude_defaults=True))
        if spec is VEHICLE:
            values |= flatten(self.settings.model_dump(mode="json", exclude_defaults=True))
        assignments = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
        parameters = itertools.chain.from_iterable(("-p", assignment) for assignment in assignments)
        # -P: a stray yaml.py in the working folder must not be imported, unless that folder is the source tree.
        safe_path = [] if Path(__file__).is_relative_to(Path.cwd() / "reflex_supervisor") else ["-P"]
        return [*safe_path, "-m", "reflex_supervisor.nodes", spec.name, "--ros-args", *parameters, "--"]

    def close(self) -> None:
        self._held.close()

    def _claim_run(self, options: NodeOptions, name: str) -> None:
        claimed: dict[str, object] = {}
        if VEHICLE in self.specs:
            scratch = Path(tempfile.mkdtemp(prefix="reflex-supervisor-", dir="/dev/shm"))
            self._run_held.callback(shutil.rmtree, scratch, ignore_errors=True)
            claimed = {"run_id": new_id(), "scratch": scratch}
        self.folder = None
        if options.record and (VEHICLE in self.specs or RECORDER in self.specs):
            self.folder = claim_folder(options.out, name)
            self._run_held.callback(_remove_if_empty, self.folder)
        self._options = options.model_copy(update=claimed | {"folder": self.folder})
        self._say("Preparing; the first run on a machine compiles for up to a minute")
        warm_up(self.settings)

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

    def _settle_token(self) -> str:
        if not (token := operator_token()):
            self.environment[TOKEN_VARIABLE] = token = secrets.token_urlsafe(18)
            if self.real:
                self._say(f"Operator's token, needed to launch: {token}")
        elif len(token) < SHORTEST_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} is too easy to guess; use {SHORTEST_TOKEN} characters, or unset it")
        return token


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
