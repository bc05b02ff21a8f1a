import json

import pytest
from cli.conftest import command  # noqa: F401

from reflex_supervisor import load_run


@pytest.fixture
def imported(command, tmp_path):  # noqa: F811
    """Imports into a new folder, and returns the summary and the run."""
    folders = (tmp_path / f"run{number}" for number in range(1000))

    def run(*words):
        folder = next(folders)
        status, output, errors = command("import-log", *words, "--out", folder, "--json")
        assert not status, errors
        return json.loads(output), load_run(folder)

    return run
