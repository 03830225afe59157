#!/bin/bash
# Runs the tests with both variants of AVX-512: on the hardware if this machine has VNNI, else with
# SIMDe's emulation of the intrinsics. Needs x86_64 with AVX2. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/avx512

need_basics
copy_checkout "$work"
if grep -qw avx512_vnni /proc/cpuinfo; then
    step "Build for the hardware"
    build "$work"
else
    step "Build with SIMDe"
    need_debian libsimde-dev
    cp "$work/tools/simde/cpu.h" "$work/src/kmeans_fast/_engine/simd/"
    CXX=$work/tools/simde/c++ build "$work"
    set -- --deselect tests/engine/test_instruction_sets.py::test_the_sets_found_are_those_that_numpy_finds "$@"
fi

step Tests
inside "$work" "$PYTHON" -c 'import kmeans_fast; kmeans_fast.show_config()' |
    grep "avx512, avx512-no-vnni" || fail "a variant of AVX-512 is missing"
inside "$work" "$PYTHON" -m pytest -q "$@"
step Passed
