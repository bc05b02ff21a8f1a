import hashlib
import json
import os

import pytest

from reflex_supervisor.gate.audit import AuditError, AuditLog


def write(path, *notes):
    log = AuditLog(path, lambda entry: None)
    with log.locked():
        for note in notes:
            log.append("note", note=note)
    return log


def read(path):
    entries = []
    with AuditLog(path, entries.append).locked(writing=False):
        return entries


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "audit.jsonl", "a", 'b\n,"hash":"', "c").path


def test_each_line_has_a_version_and_a_hash_that_any_tool_can_check(path):
    write(path, "d")
    previous = "0" * 64
    for number, line in enumerate(path.read_text().splitlines(), 1):
        entry = json.loads(line)
        assert (entry["version"], entry["seq"], entry["previous"]) == (1, number, previous)
        previous = entry["hash"]
        assert hashlib.sha256(line.replace(f',"hash":"{previous}"', "").encode()).hexdigest() == previous
    assert (number, path.stat().st_mode & 0o077) == (4, 0)


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda lines: [lines[0], lines[2]], "line 2: the hash chain breaks"),
        (lambda lines: [lines[1], lines[0], lines[2]], "line 1: the hash chain breaks"),
        (lambda lines: [*lines[:2], lines[2].replace(b'"c"', b'"x"')], "line 3: the hash chain breaks"),
        (lambda lines: [*lines, b"[]\n"], "line 4: the hash chain breaks"),
        (lambda lines: [*lines, b'{"version":2}\n'], "format 2, but this release reads 1"),
    ],
)
def test_a_changed_log_is_neither_read_nor_continued(path, edit, problem):
    path.write_bytes(b"".join(edit(path.read_bytes().splitlines(keepends=True))))
    for use in (read, write):
        with pytest.raises(AuditError, match=problem):
            use(path)


def test_a_running_program_notices_a_log_that_was_cut_short(path):
    log = write(path)
    path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])
    with pytest.raises(AuditError, match="cut short"), log.locked():
        pass


def test_half_a_line_from_a_crash_is_set_aside_on_record(path):
    with path.open("ab") as file:
        file.write(b'{"version":1,"se')
    assert len(read(path)) == 3
    write(path, "d")
    assert [entry.get("dropped") or entry["note"] for entry in read(path)[3:]] == ['{"version":1,"se', "d"]


def test_an_entry_that_did_not_reach_the_disk_is_not_left_behind(path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(AuditError, match="No space left"):
        write(path, "d")
    assert len(read(path)) == 3


def test_reading_creates_nothing(tmp_path):
    assert read(tmp_path / "gate" / "audit.jsonl") == list(tmp_path.iterdir()) == []
