#!/bin/bash
# Shows that the x86_64 wheel needs no AVX2: by reading its object files, then by running it on
# emulated CPUs. Arguments go to pytest; without any, the digests and the dispatch are tested.
source "$(dirname "$0")/common.sh"
source "$CHECKOUT/tools/emulation.sh"
work=$CACHE/build/no_avx2
(($#)) || set -- tests/api/test_digests.py tests/engine/test_instruction_sets.py

step Build
need_basics
build_for x86_64 "$work"

step "Wide instructions stay behind their tables"
while read -r object; do
    wide=$(x86_64-linux-gnu-objdump -d --no-show-raw-insn "$object" | grep -cP ':\tv' || true)
    echo "${object#"$work"/build/*/}: $wide AVX instructions"
    if [[ $object != */avx*.o ]]; then
        ((wide == 0)) || fail "AVX in common code"
        continue
    fi
    ((wide > 0)) || fail "no AVX where it belongs"
    # The linker could pick any other symbol for common code, and a constructor runs on every CPU.
    symbols=$(x86_64-linux-gnu-nm --defined-only --extern-only --demangle -j "$object")
    [[ $symbols =~ ^kmeans_fast::[a-z0-9_]+_kernels$ ]] || fail "it exports: $symbols"
    [[ $(x86_64-linux-gnu-objdump -h "$object") != *init_array* ]] || fail "it runs code at load"
done < <(find "$work/build" -name '*.o' | sort)

step "AVX without AVX2; AVX2 that the system does not save; AVX2"
expect_sets "$work" "$(emulated_python x86_64 max,-avx2)" portable
expect_sets "$work" "$(emulated_python x86_64 max,-xsave)" portable
expect_sets "$work" "$(emulated_python x86_64 max)" "avx2 portable"

step "The tests on Nehalem"
python=$(emulated_python x86_64 Nehalem)
expect_sets "$work" "$python" portable
inside "$work" "$python" -m pytest -q "${NOT_EMULATED[@]}" "$@"
step Passed
