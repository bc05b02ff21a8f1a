"""Finds the folders that are installed beside the code: config, launch and worlds."""

from pathlib import Path

from reflex_supervisor.core.errors import RunError


def shared_folder(name: str) -> Path:
    """In the source tree, or under share/ of the prefix that pip or colcon installed into."""
    package = Path(__file__).resolve().parent.parent
    for root in (package.parent, *(prefix / "share" / package.name for prefix in package.parents)):
        if (root / "package.xml").is_file():
            return root / name
    raise RunError(f"this installation lacks its share/{package.name} folder; install the package again")
