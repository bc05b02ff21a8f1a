import os
import re
import signal
import subprocess
import sys

import orjson
import pytest
from model_servers import KEY

from reflex_supervisor.cli.serve_model import serve_model
from reflex_supervisor.core.errors import InputError

COMMAND = [sys.executable, "-m", "reflex_supervisor"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def test_model_jev_flies_against_it_and_ctrl_c_ends_it_quietly(tmp_path):
    environment = os.environ | {"TYPESAFE_API_KEY": KEY}
    serve = [*COMMAND, "serve-model", "scripted", "--port", "0", "--latency-s", "0", "--require-key"]
    fly = [*COMMAND, "run", "stress", "--model", "jev", "--speed", "max", "--drones", "2", "--minutes", "0.4", "--json"]
    with subprocess.Popen(serve, env=environment, **PIPES) as server:
        try:
            environment["TYPESAFE_BASE_URL"] = re.search(r"http://127\S+", server.stdout.readline())[0]
            flown = subprocess.run([*fly, "--out", tmp_path / "flown"], env=environment, **PIPES)
            wrong_key = environment | {"TYPESAFE_API_KEY": "not-the-key"}
            refused = subprocess.run([*fly, "--out", tmp_path / "refused"], env=wrong_key, **PIPES)
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=60), server.returncode) == (("", ""), 0)

    summary = orjson.loads(flown.stdout)
    assert summary["decisions"]["ACCEPTED"] > 0
    assert "scripted" in summary["model"]
    assert "jev" not in summary["model"].lower()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "the key was refused" in refused.stderr
    assert not (tmp_path / "refused").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "jev"}, "does not run on this machine"),
        ({"name": "scriptd"}, "did you mean 'scripted'"),
        ({"name": "scripted", "require_key": True}, "set TYPESAFE_API_KEY"),
        ({"name": "scripted", "latency_s": float("nan")}, "number of seconds"),
    ],
)
def test_bad_input(monkeypatch, arguments, message):
    monkeypatch.delenv("TYPESAFE_API_KEY", raising=False)
    with pytest.raises(InputError, match=message):
        serve_model(port=0, **arguments)
