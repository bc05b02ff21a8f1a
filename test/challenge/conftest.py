import json
import shlex

import pytest
from typer.testing import CliRunner

from reflex_supervisor.cli.app import app


@pytest.fixture
def repeat(monkeypatch):
    """Runs a printed command, and returns its summary."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(command):
        result = CliRunner().invoke(app, [*shlex.split(command)[1:], "--no-record", "--json"], catch_exceptions=False)
        return json.loads(result.stdout)

    return run
