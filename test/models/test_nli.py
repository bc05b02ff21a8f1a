import sys

import orjson
import pytest
from model_servers import QUESTIONS, REQUEST

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.models import nli
from reflex_supervisor.models.local import LocalModel
from reflex_supervisor.models.system_one import Noul, Request


def test_json_becomes_clauses():
    state = {"low_battery": True, "traffic": [{"gap_m": 4}, {"gap_m": 9}], "readings": [], "site": None}
    assert nli.prose(state) == "low battery: yes, traffic: gap m: 4; gap m: 9, readings: none, site: none"


def test_each_option_becomes_a_claim():
    assert [nli.hypotheses(question) for question in Request(**REQUEST).questions.values()] == [
        ["calm", "angry: Hostile"],
        ["Can wait", "This week", "when: today"],
        ["This is about billing."],
    ]
    assert nli.hypotheses(Noul(type="noul", criteria={"true": "Blocked", "false": "Clear"})) == ["Clear", "Blocked"]


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"\[nli\]"):
        nli.load()


def test_the_pretrained_model_reads_the_state():
    pytest.importorskip("transformers", reason="needs the nli extra")
    weigh = nli.load()
    model = LocalModel(weigh.version, weigh)

    def answers(state):
        return orjson.loads(model.answer(orjson.dumps(REQUEST | {"state": state, "questions": QUESTIONS}))[0])[
            "answers"
        ]

    furious = answers("You idiots billed me twice! I am furious. Refund me today.")
    content = answers("What a peaceful garden. No hurry at all, the watering can wait.")
    assert (furious["tone"]["choice"], content["tone"]["choice"]) == ("angry", "calm")
    assert furious["urgency"]["score"] > content["urgency"]["score"]
    assert furious["billing"]["noul"] > 0.5 > content["billing"]["noul"]
