import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("checks")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def all_thin(monkeypatch):
    """Lets small sparse matrices take the way of large ones."""
    monkeypatch.setattr("kmeans_fast._sources.sparse._is_thin", lambda *_: True)
