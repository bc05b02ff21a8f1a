import contextlib
import math
import sys

import orjson
import pytest
from model_servers import BODY, ask, wait_for

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.ports import ModelRequest
from reflex_supervisor.core.settings import DecisionSettings, Settings
from reflex_supervisor.models.background import BackgroundLink
from reflex_supervisor.models.links import check_model, open_answerer
from reflex_supervisor.models.local import LocalCaller, LocalModel, load_local_model


@pytest.fixture
def plug_ins(tmp_path, monkeypatch):
    (tmp_path / "own_models.py").write_text(
        "def rising():\n    return lambda state, question: range(1, len(question.options) + 1)\n"
    )
    (tmp_path / "own_models-1.dist-info").mkdir()
    (tmp_path / "own_models-1.dist-info/entry_points.txt").write_text(
        "[reflex_supervisor.models]\nrising = own_models:rising\nbroken = own_models:absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_models", None)
    load_local_model.cache_clear()


def test_a_plug_ins_weights_become_answers(plug_ins):
    check_model(Settings(model="rising"))
    reply = orjson.loads(open_answerer("rising", 1)(BODY)[0])
    assert reply["model"] == "rising"
    assert reply["answers"] == {
        "tone": {
            "type": "choice",
            "choice": "angry",
            "probabilities": {"calm": 0.33, "angry": 0.67},
            "confidence": 0.33,
        },
        "urgency": {
            "type": "score",
            "score": 1.33,
            "probabilities": {"0": 0.17, "1": 0.33, "2": 0.5},
            "legend": {"0": "Can wait", "1": "This week", "2": {"when": "today"}},
            "confidence": 0,
        },
        "billing": {"type": "noul", "noul": 0.67},
    }


@pytest.mark.parametrize(("typed", "meant"), [("risng", "rising"), ("Jev", "jev"), ("scriptd", "scripted")])
def test_an_unknown_name_gets_a_suggestion(plug_ins, typed, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        check_model(Settings(model=typed))


def test_a_plug_in_that_does_not_load_stops_start_up(plug_ins):
    with pytest.raises(RunError, match="'broken' did not load: AttributeError"):
        check_model(Settings(model="broken"))


@pytest.mark.parametrize("weights", [[1], [0, 0], [2, -1], [1, math.nan], [1, math.inf], None, "ab", SystemExit])
def test_a_misbehaving_model_gives_an_error_reply(weights):
    model = LocalModel("bad", lambda *_: sys.exit(1) if weights is SystemExit else weights)
    link = BackgroundLink(LocalCaller(model), DecisionSettings(deadline_s=30), True, lambda: False)
    with contextlib.closing(link):
        assert ask(link).error.startswith("the model failed")


def test_a_local_model_waits_for_no_providers_limit():
    model = LocalModel("even", lambda state, question: [1] * len(question.options))
    link = BackgroundLink(
        LocalCaller(model), DecisionSettings(deadline_s=30, calls_per_minute=0.1), False, lambda: False
    )
    with contextlib.closing(link):
        for number in range(3):
            link.send(ModelRequest(number, 0.0, BODY))
        replies = []
        wait_for(lambda: replies.extend(link.collect(20)) or len(replies) == 3)
    assert [reply.error for reply in replies] == [None] * 3
