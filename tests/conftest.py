import pytest
from hypothesis import HealthCheck, settings
from stored import StoredArray

from kmeans_fast._sources import kinds

pytest.register_assert_rewrite("checks")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def stand_ins_count_as_stored():
    loaded = kinds._loaded
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            kinds,
            "_loaded",
            lambda module, kind: (loaded(module, kind), StoredArray if module == "zarr" else ()),
        )
        yield


@pytest.fixture
def all_thin(monkeypatch):
    """Lets small sparse matrices take the way of large ones."""
    monkeypatch.setattr("kmeans_fast._sources.sparse._is_thin", lambda *_: True)
