"""Pickles a run's state with its large, unchanging parts left out: each of those is written once, beside it."""

import copyreg
import io
import pickle
import secrets
from pathlib import Path
from typing import Any

from reflex_supervisor.core.ground import Ground
from reflex_supervisor.core.scenario import Site
from reflex_supervisor.geodata.gauge import Relief

_LASTING = (Site, Ground, Relief)


def _read_part(path: str) -> Any:
    return pickle.loads(Path(path).read_bytes())


class LastingParts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written: dict[int, tuple[object, str]] = {}  # each is held, so that its id stays its own
        self._reducers = copyreg.dispatch_table | dict.fromkeys(_LASTING, self._refer_to)

    def pickle(self, content: object) -> bytes:
        """`pickle.loads` restores the whole."""
        pickler = pickle.Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = self._reducers
        pickler.dump(content)
        return buffer.getvalue()

    def _refer_to(self, part: object) -> tuple[Any, ...]:
        if id(part) not in self._written:
            path = self._folder / f"part-{secrets.token_hex(6)}"
            path.write_bytes(pickle.dumps(part, pickle.HIGHEST_PROTOCOL))
            self._written[id(part)] = part, str(path)
        return _read_part, (self._written[id(part)][1],)
