#!/bin/bash
# Builds with the flags that break IEEE 754 arithmetic, which setup.py must undo. Arguments go to
# pytest.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/fast_math
(($#)) || set -- tests/api/test_{,feature_}digests.py tests/start/test_search_digests.py tests/engine/test_sums.py

need_basics
for flags in "-Ofast" "-ffast-math -funsafe-math-optimizations -ffinite-math-only -ffp-contract=fast"; do
    step "$flags"
    copy_checkout "$work"
    CFLAGS=$flags CXXFLAGS=$flags LDFLAGS=$flags build "$work"
    inside "$work" "$PYTHON" -c 'import kmeans_fast; assert float("5e-324") * 3 > 0' ||
        fail "importing the build flushes subnormals to zero"
    inside "$work" "$PYTHON" -m pytest -q "$@"
done
step Passed
