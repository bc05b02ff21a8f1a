import pytest

from reflex_supervisor.models.system_one import choice_answer, score_answer


def test_choice_confidence_is_the_vendors():
    answer = choice_answer({"a": 0.35, "b": 0.61, "c": 0.04})
    assert (answer["choice"], answer["confidence"]) == ("b", pytest.approx(0.42, abs=0.011))


@pytest.mark.parametrize(
    ("probabilities", "score", "confidence"), [([0, 0.57, 0.43], 1.43, 0.35), ([0, 0, 0.48, 0.52], 2.52, 0.52)]
)
def test_score_and_its_confidence_are_the_vendors(probabilities, score, confidence):
    answer = score_answer(probabilities, ["level"] * len(probabilities))
    assert (answer["score"], answer["confidence"]) == pytest.approx((score, confidence), abs=0.011)


def test_a_single_option_is_certain():
    assert choice_answer({"a": 1.0})["confidence"] == score_answer([1.0], ["only"])["confidence"] == 1
