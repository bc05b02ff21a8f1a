"""The one way to write a file: beside its place, then renamed, so that a failure never costs what was there."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from reflex_supervisor.core.errors import InputError, RunError

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_file(path: Path, content: str | bytes, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """As `writing`, for content that is ready."""
    with writing(path, force=force, inputs=inputs) as file:
        file.buffer.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def writing(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> Iterator[TextIO]:
    """Makes missing folders. Raises InputError for a bad place, and RunError for a full or failing disk."""
    check_output(path, force=force, inputs=inputs)
    with naming_failures(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            yield file
            check_output(path, force=force)  # another command may have taken the name meanwhile


def check_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Call it before long work, so that a refusal comes at once. No `force` replaces one of the command's `inputs`."""
    with naming_failures(path):
        nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
        if nearest != path and not nearest.is_dir():
            raise InputError(f"{path}: {nearest} is not a folder; choose another place")
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file")
        if _is_stream(path):
            return
        if path.exists() and any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is also an input; choose another name")
        if nearest == path and not force:
            raise InputError(f"{path}: exists; choose another name, or add --force to replace it")


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Turns the system's refusal to write at `path` into one line for the user."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has left, as `head` does
    except OSError as error:
        problem = f"{path}: cannot write it: {error.strerror or error}"
        if error.errno in _OUT_OF_ROOM:
            raise RunError(f"{problem}; make room, or choose another place") from None
        raise (RunError if error.errno == errno.EIO else InputError)(f"{problem}; choose another place") from None


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """For the program's own files: it asks nobody, and raises OSError. Bytes go to the file's `buffer`."""
    if _is_stream(path):
        with _open(path, "a") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    draft = draft_beside(path)
    try:
        with _open(draft, "x") as file:
            with suppress(OSError):  # there may be no old file, or no permissions on this kind of disk
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())  # some disks say only now that they are full
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def draft_beside(path: Path) -> Path:
    return path.with_name(f".draft-{secrets.token_hex(6)}")


def _open(path: Path, mode: Literal["a", "x"]) -> TextIO:
    """A file name that is not UTF-8 is spelt out where a page or a table quotes it."""
    return open(path, mode, encoding="utf-8", errors="backslashreplace", newline="")


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, not replaced; so is standard output, wherever the shell has sent it."""
    return path == Path("/dev/stdout") or (path.exists() and not path.is_file() and not path.is_dir())
