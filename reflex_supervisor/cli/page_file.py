"""Where a command's one HTML page goes."""

from contextlib import suppress
from pathlib import Path

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.output_files import check_output, write_file


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def check_page(out: Path | None, force: bool) -> None:
    if out and not is_page(out):
        raise InputError(f"--out {out}: name a file that ends in .html")
    if out:
        check_output(out, force=force)


def write_page(html: str, out: Path | None, usual: Path, force: bool) -> Path:
    """A command that is merely repeated finds its page in the usual place, and has nothing to replace."""
    with suppress(OSError, UnicodeError):
        if out is None and usual.is_file() and usual.read_bytes() == html.encode():
            return usual
    try:
        write_file(out or usual, html, force=force)
    except InputError as error:
        raise InputError(str(error) if out else f"{error} (--out FILE.html names the page)") from None
    return out or usual
