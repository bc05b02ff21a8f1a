import pytest
from model_servers import KEY, FaultyServer


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in the environment of every test here, so that none can reach the real service."""
    with FaultyServer() as faulty:
        monkeypatch.setenv("TYPESAFE_BASE_URL", faulty.url)
        monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
        monkeypatch.delenv("REFLEX_MODEL_KEY", raising=False)
        yield faulty
