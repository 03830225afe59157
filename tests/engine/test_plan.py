"""The choice of a strategy, from a shape alone: no rows are needed to ask for a plan."""

from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_fast import _engine


def plan(rows, width, centroids, origins=1, probe=None, **changes):
    """For a long run on float32 rows, with the default budget."""
    shape = {"rows": rows, "width": width, "centroids": centroids, "rounds": inf}
    shape |= {"value_bytes": 4, "is_float32": True, "byte_products": 64}
    shape |= {"row_budget": 7 * width + 100, "is_reused": True, "reads_are_costly": False}
    shape |= {"has_guesses": False}
    found = {"origin_count": origins, "is_probed": probe is not None}
    found["probe"] = dict.fromkeys(
        ["near_tie_pairs", "near_tie_rows", "far_pairs", "clear_rows"], 0
    )
    found["probe"] |= probe or {}
    return _engine.describe_plan(shape | changes, found)


@pytest.mark.parametrize(
    ("shape", "changes", "method"),
    [
        ((31, 50, 4000), {}, "plain"),
        ((25_000, 20, 50), {}, "hamerly"),
        ((25_000, 20, 50), {"origins": 2}, "pairs"),
        ((25_000, 300, 4), {}, "direct"),
        ((25_000, 300, 4), {"rounds": 3}, "direct"),
        ((25_000, 300, 4), {"rounds": 6}, "pairs"),
        ((25_000, 300, 7), {"rounds": 6}, "pairs"),
        ((25_000, 300, 7), {"rounds": 6, "row_budget": 0}, "direct"),
        ((25_000, 300, 1000), {}, "pairs"),
    ],
)
def test_each_kind_of_run_gets_the_method_that_suits_it(shape, changes, method):
    assert plan(*shape, **changes)["method"] == method


def test_many_near_ties_call_for_more_bits():
    assert plan(50_000, 256, 1000, probe={})["bits"] == 8
    assert plan(50_000, 256, 1000, probe={"near_tie_pairs": 300, "near_tie_rows": 1})["bits"] == 16


def test_rows_are_sorted_only_once_they_have_labels():
    first, second = (plan(50_000, 256, 1000, probe={}, has_guesses=has) for has in (False, True))
    assert (first["is_provisional"], first["bundle_rows"]) == (True, 0)
    assert not second["is_provisional"]
    assert second["bundle_rows"] > 0


@given(st.integers(32, 10**7), st.integers(1, 4000), st.integers(1, 10**5), st.booleans())
def test_a_single_round_or_an_empty_budget_keeps_no_copy(rows, width, centroids, has_guesses):
    for changes in ({"is_reused": False}, {"row_budget": 0}):
        chosen = plan(rows, width, centroids, probe={}, has_guesses=has_guesses, **changes)
        assert not chosen["keeps_packed"]
        assert chosen["bundle_rows"] == 0
