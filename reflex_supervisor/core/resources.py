"""This installation's own files: the folders beside the code (config, launch, worlds), and the code itself."""

import hashlib
from pathlib import Path

from reflex_supervisor.core.errors import RunError

_PACKAGE = Path(__file__).resolve().parent.parent


def shared_folder(name: str) -> Path:
    """In the source tree, or under share/ of the prefix that pip or colcon installed into."""
    for root in (_PACKAGE.parent, *(prefix / "share" / _PACKAGE.name for prefix in _PACKAGE.parents)):
        if (root / "package.xml").is_file():
            return root / name
    raise RunError(f"this installation lacks its share/{_PACKAGE.name} folder; install the package again")


def source_digest(*layers: str, holding: tuple[bytes, ...] = (b"",)) -> str:
    """Of these packages' source files; with `holding`, only of those that contain one of these marks."""
    sources = (path.read_bytes() for layer in layers for path in sorted((_PACKAGE / layer).rglob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if any(mark in text for mark in holding))).hexdigest()[:16]
