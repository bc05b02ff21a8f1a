"""Every number that a user can write has a least and a most."""

import typing

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from reflex_supervisor.core.link_settings import FleetFile
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.gate.config import GateConfig
from reflex_supervisor.plans.importer import Choices


def numbers_in(kind, path):
    """Each number's place, and its type with its constraints."""
    inner = typing.get_args(kind)[0] if typing.get_origin(kind) is typing.Annotated else kind
    if inner in (int, float, int | None, float | None):
        yield path, kind
    elif isinstance(inner, type) and issubclass(inner, BaseModel):
        for name, field in inner.model_fields.items():
            yield from numbers_in(field.rebuild_annotation(), f"{path}.{name}")
    else:
        for argument in typing.get_args(inner):
            yield from numbers_in(argument, path)


def accepts(kind, value):
    try:
        TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return False
    return True


@pytest.mark.parametrize("model", [Settings, Scenario, FleetFile, GateConfig, Choices])
def test_no_number_may_be_absurd(model):
    numbers = list(numbers_in(model, model.__name__))
    assert len(numbers) >= 5
    assert [path for path, kind in numbers if accepts(kind, 10**15) or accepts(kind, -(10**15))] == []
