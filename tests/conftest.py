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
    is_from = kinds.is_from

    def counting_stand_ins(module, kind, data):
        return is_from(module, kind, data) or (module == "zarr" and isinstance(data, StoredArray))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kinds, "is_from", counting_stand_ins)
        yield


@pytest.fixture
def all_thin(monkeypatch):
    """Lets small sparse matrices take the way of large ones."""
    monkeypatch.setattr("kmeans_fast._sources.sparse._is_thin", lambda *_: True)
