"""A pretrained natural-language-inference model as a decision model: the state is the premise, each option a claim."""

import os
from typing import Any

import numpy as np
from scipy.special import softmax

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.models.system_one import Choice, Content, Question, Score

CHECKPOINT_VARIABLE = "REFLEX_NLI_MODEL"
DEFAULT_CHECKPOINT = "cross-encoder/nli-MiniLM2-L6-H768"  # small, since a decision takes a pass per option
_MAX_TOKENS = 1024
_BATCH = 8  # bounds the memory that a 255-way choice takes


class NliModel:
    def __init__(self, checkpoint: str) -> None:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.version = f"nli ({checkpoint})"
        self._tokenizer = AutoTokenizer.from_pretrained(checkpoint)
        network = AutoModelForSequenceClassification.from_pretrained(checkpoint, use_safetensors=True)
        self._network = network.to("cuda" if torch.cuda.is_available() else "cpu").requires_grad_(False)
        columns = {label.lower(): column for column, label in network.config.id2label.items()}
        denial = columns.get("contradiction", columns.get("not_entailment"))
        if denial is None or "entailment" not in columns:
            raise InputError(f"{CHECKPOINT_VARIABLE}: {checkpoint} has no entailment label; name an NLI model")
        self._columns = [denial, columns["entailment"]]

    def __call__(self, state: Content, question: Question) -> list[float]:
        claims = hypotheses(question)
        batches = (claims[start : start + _BATCH] for start in range(0, len(claims), _BATCH))
        logits = np.array([row for batch in batches for row in self._logits(prose(state), batch)])
        # One claim for two options is a bare noul: contradiction against entailment.
        weights: list[float] = softmax(logits[0] if len(claims) < len(question.options) else logits[:, 1]).tolist()
        return weights

    def _logits(self, premise: str, claims: list[str]) -> Any:
        tokens = self._tokenizer(
            [premise] * len(claims),
            claims,
            padding=True,
            truncation=True,
            max_length=min(_MAX_TOKENS, self._tokenizer.model_max_length),
            return_tensors="pt",
        )
        return self._network(**tokens.to(self._network.device)).logits[:, self._columns].tolist()


def load() -> NliModel:
    try:
        return NliModel(os.environ.get(CHECKPOINT_VARIABLE) or DEFAULT_CHECKPOINT)
    except ModuleNotFoundError as error:
        raise InputError(f"the nli model needs {error.name}: run pip install '.[nli]' in the source folder") from None


def hypotheses(question: Question) -> list[str]:
    """A claim for each option; for a noul that does not describe both sides, one claim that yes is true."""
    if isinstance(question, Choice):
        return [_words(label) + (f": {prose(text)}" if text else "") for label, text in question.criteria.items()]
    if isinstance(question, Score):
        return [prose(level) for level in question.criteria]
    yes, no = (question.criteria.true, question.criteria.false) if question.criteria else (None, None)
    if yes and no:
        return [prose(no), prose(yes)]
    return [prose(yes or question.instructions or ["It is not the case that", no])]


def prose(content: object) -> str:
    """JSON as plain clauses, which are nearer to what such models were trained on, and fewer tokens."""
    match content:
        case dict():
            return ", ".join(f"{_words(key)}: {prose(value)}" for key, value in content.items())
        case list() if content:
            return "; ".join(map(prose, content))
        case bool():
            return "yes" if content else "no"
        case None | []:
            return "none"
    return str(content)


def _words(name: str) -> str:
    return name.replace("_", " ").lower()
