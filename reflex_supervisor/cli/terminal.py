"""Makes the command line and standard output behave in any locale, and on a full disk."""

import io
import os
import re
import sys

from reflex_supervisor.core.errors import RunError


def prepare_terminal() -> None:
    """Under an ASCII locale Python cannot even open an accented file name, so the program starts again in UTF-8."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def expand_home(word: str) -> str:
    """A shell leaves the `~` in `--out=~/run` as it is, which would make a folder of that name."""
    return re.sub(r"^(--[\w-]+=)?~(?=/)", lambda found: (found[1] or "") + os.path.expanduser("~"), word)


def flush_output() -> None:
    """Left to Python's own exit, a failure here would be reported as an ignored exception."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise RunError(f"cannot write to standard output: {error.strerror}") from None
