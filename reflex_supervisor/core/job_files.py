"""Reads jobs from a CSV file, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document, read_text, suggest, user_path, validate
from reflex_supervisor.core.scenario import MAX_JOBS, Job, Step

_NUMBERS = ("at_s", "due_s", "value", "speed", "wait_s")
COLUMNS = ("name", "mission", *_NUMBERS, "airframe", "notes")
_IGNORED = ("notes", "note", "remarks", "comment", "comments", "description")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_NUMBER = r"([-+]?\d+(?:{}\d+)?)"
_POINT = re.compile("{0}[\\s,]+{0}|{1}\\s+{1}".format(_NUMBER.format(r"\."), _NUMBER.format(r",(?!\d{3}\b)")))


def include_jobs_file(document: Document, folder: Path) -> None:
    """In a scenario, replaces `jobs: {file: PATH}` by the file's jobs."""
    content = document.data
    if not (isinstance(content, dict) and isinstance(given := content.get("jobs"), dict)):
        return
    if list(given) != ["file"] or not isinstance(given["file"], str):
        where = f"{document.source}, line {document.line_of(('jobs',))}"
        raise InputError(f"{where}: jobs: should be a list of jobs, or {{file: PATH}} for a CSV file")
    waypoints, airframes = _keys(content.get("map"), "waypoints"), _keys(content, "airframes")
    content["jobs"] = read_jobs(folder / user_path(given["file"]), waypoints, airframes)


def read_jobs(path: Path, waypoints: Collection[str], airframes: Collection[str]) -> list[Job]:
    jobs: dict[str, Job] = {}
    for where, cells in _rows(path):
        if len(jobs) == MAX_JOBS:
            raise InputError(f"{where}: over the limit of {MAX_JOBS:,} jobs")
        job = validate(Job, job_from_text(cells, waypoints, where), where)
        places = [step.to if isinstance(step, Step) else step for step in job.mission]
        for kind, names, known in ("waypoint", places, waypoints), ("airframe", [job.airframe], airframes):
            if unknown := next((name for name in names if isinstance(name, str) and name not in known), None):
                hint = suggest(unknown, list(known)) if known else "the scenario has none"
                raise InputError(f"{where}: there is no {kind} '{unknown}'; {hint}")
        if jobs.setdefault(job.name, job) is not job:
            raise InputError(f"{where}: two jobs are named '{job.name}'; rename one")
    return list(jobs.values())


def job_from_text(cells: dict[str, Any], waypoints: Collection[str], where: str) -> dict[str, Any]:
    """A job's keys. Its mission is written `Depot > 120 340`, with `wait_s` at each stop, or as a YAML list."""
    job = {key: value for key, value in cells.items() if key not in (*_IGNORED, "wait_s")}
    text, wait_s = job.get("mission", ""), cells.get("wait_s")
    if text.startswith("["):
        if wait_s:
            raise InputError(f"{where}: wait_s: goes only with a mission written A > B; give each step its own")
        return job | {"mission": Document(text, f"{where}: mission").data}
    stops = [_stop(part.strip(), waypoints) for part in text.split(">")] if text else []
    steps = [stop if isinstance(stop, str) and not wait_s else {"to": stop, "wait_s": wait_s or 0} for stop in stops]
    return job | {"mission": steps}


def _stop(text: str, waypoints: Collection[str]) -> str | tuple[str, ...]:
    point = None if text in waypoints else _POINT.fullmatch(text)
    return tuple(number.replace(",", ".") for number in point.groups() if number) if point else text


def _keys(content: object, key: str) -> list[str]:
    """A scenario that is wrong here is refused later, with its own line."""
    return list(content[key]) if isinstance(content, dict) and isinstance(content.get(key), dict) else []


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The cells that are filled in, by column, each row after the words that locate it."""
    lines = io.StringIO(unicodedata.normalize("NFC", read_text(path)), newline=None).readlines()
    above, separator, header = _find_header(path, lines)
    for name in filter(None, header):
        if name not in _IGNORED and (name not in COLUMNS or header.count(name) > 1):
            problem = "is given twice; remove one" if name in COLUMNS else f"unknown column; {suggest(name, COLUMNS)}"
            raise InputError(f"{path}, line {above + 1}: {name[:60]}: {problem}")
    reader = csv.reader(lines[above + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            where, cells = f"{path}, line {above + 1 + reader.line_num}", [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise InputError(f"{where}: has more cells than the header; put a cell with a {separator!r} in quotes")
            named = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
            for name in named.keys() & set(_NUMBERS):
                named[name] = _with_decimal_point(named[name], separator, f"{where}: {name}")
            if named and _as_header(cells) != header:
                yield where, named
    except csv.Error as error:
        raise InputError(f"{path}, line {above + 1 + reader.line_num}: not valid CSV: {error}") from None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """How many lines lie above it, its separator, and its names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for separator in _SEPARATORS:
            header = _as_header(line.replace('"', "").split(separator))
            if {"name", "mission"} <= set(header):
                return number, separator, header
    raise InputError(f"{path}: no header found; begin the file with name,at_s,due_s,value,mission")


def _as_header(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _with_decimal_point(text: str, separator: str, where: str) -> str:
    """Spreadsheets that write semicolons also group thousands with points."""
    if (parts := re.fullmatch(r"([1-9]\d{0,2})([,.])(\d{3})", text)) and (parts[2] == "," or separator == ";"):
        whole, fraction = parts[1] + parts[3], f"{parts[1]}.{parts[3]}0"
        raise InputError(f"{where}: '{text}' may mean {whole} or {fraction}; write one of those")
    return text.replace(",", ".") if re.fullmatch(r"\d+,\d+", text) else text
