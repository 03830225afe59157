#!/bin/bash
# Cross-compiles for aarch64 on an x86_64 machine, or the reverse, and runs the tests under qemu.
# Arguments go to pytest.
source "$(dirname "$0")/common.sh"
source "$CHECKOUT/tools/emulation.sh"

if [[ $(uname -m) == x86_64 ]]; then
    arch=aarch64 new=neoverse-n1 new_sets="neon neon-no-sdot portable"
    old=cortex-a72 old_sets="neon portable"
else
    arch=x86_64 new=max new_sets="avx2 portable" old=Nehalem old_sets=portable
fi
work=$CACHE/build/other_cpu

step "Build for $arch"
need_basics
build_for $arch "$work"

step "An older CPU: $old"
python=$(emulated_python $arch $old)
expect_sets "$work" "$python" "$old_sets"
inside "$work" "$python" -m pytest -q tests/api/test_digests.py

step "The tests on $new"
python=$(emulated_python $arch $new)
expect_sets "$work" "$python" "$new_sets"
inside "$work" "$python" -m pytest -q "${NOT_EMULATED[@]}" "$@"
step Passed
