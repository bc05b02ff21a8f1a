"""Writes a command's one output file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reflex_supervisor.core.errors import InputError

Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]


def write_output(path: Path, text: str, *, force: bool, inputs: list[Path]) -> None:
    try:
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is also an input; choose another --out")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        problem = "exists; choose another --out, or add --force" if path.is_file() and not force else error.strerror
        raise InputError(f"{path}: {problem}") from None
