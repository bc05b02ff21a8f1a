import sys

import pytest
from recorded import flown

from reflex_supervisor.cli.app import main


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    return flown(tmp_path_factory.mktemp("flight"))


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the program in `tmp_path`, and returns its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["reflex-supervisor", *map(str, words)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return run
