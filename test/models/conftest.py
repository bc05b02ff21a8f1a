import pytest
from model_servers import KEY, FaultyServer


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in the environment of every test here, so that none can reach the real service."""
    with FaultyServer() as faulty:
        monkeypatch.setenv("TYPESAFE_BASE_URL", faulty.url)
        monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
        monkeypatch.setenv("OPENROUTER_BASE_URL", f"{faulty.url}/api/v1")
        monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
        for variable in ("REFLEX_MODEL_KEY", "REFLEX_ADVISER_KEY", "OPENROUTER_MODEL", "OPENROUTER_FALLBACK_MODEL"):
            monkeypatch.delenv(variable, raising=False)
        yield faulty
