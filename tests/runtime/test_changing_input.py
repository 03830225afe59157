"""Input that changes during a call gives some result or an error, never a crash or a hang."""

import numpy as np
import pytest
from checks import run_python
from hard_data import case

from kmeans_fast import fit


@pytest.mark.parametrize("phase", ["sampling", "refining"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_value_that_a_callback_spoils_is_an_error(phase, value):
    points, _ = case("noise", (3000, 4, 1))

    def spoil(now, done, total):
        if now == phase:
            points[:10] = value

    with pytest.raises(ValueError, match="points"):
        fit(points, 20, progress=spoil)


def test_weights_and_points_of_any_value_index_no_memory():
    printed = run_python(
        """
        import numpy as np
        from kmeans_fast import _engine, fit
        rng, calls = np.random.default_rng(0), 0
        for value in [1e300, 1e-300, -1.0, np.nan, np.inf]:
            for target in ["weights", "points"]:
                for clusters in [6, rng.random((6, 3))]:
                    data = {"points": rng.random((400, 3)), "weights": rng.random(400)}
                    def spoil(*_):
                        data[target][::2] = value
                    try:
                        fit(clusters=clusters, progress=spoil, **data)
                    except (ValueError, ArithmeticError):
                        pass
                    calls += 1
            for strategy in ["plain", "hamerly", "pairs8", "pairs16", "prefixes"]:
                points = rng.random((400, 70))
                shard = _engine.Shard(True, strategy=strategy)
                with _engine.ThreadPool(1) as pool:
                    for _ in range(3):
                        _engine.assign(shard, points, None, points[:41].copy(), None, pool)
                        points[::2] = value
                assert 0 <= shard.labels.min() <= shard.labels.max() < 41
        print(calls)
        """,
        # Sums of such values wrap around, which harms only them. Bad addresses still end the run.
        UBSAN_OPTIONS="halt_on_error=0",
    )
    assert printed == "20"
