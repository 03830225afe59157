#!/bin/bash
# Runs the tests under AddressSanitizer and UBSan, then those of threads under ThreadSanitizer.
# SANITIZERS=address or SANITIZERS=thread picks one. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/sanitizers

# build_with FLAGS SYMBOL...: the build must need each of the symbols.
build_with() {
    copy_checkout "$work"
    printf '[build_ext]\ndebug = 1\n' >"$work/setup.cfg"
    # Python's own flags make signed overflow legal, which it is not with MSVC. -O1 builds far sooner.
    CXXFLAGS="$1 -O1 -g1 -fno-wrapv -fno-var-tracking" LDFLAGS=$1 build "$work"
    local symbol needed
    needed=$(nm -D --undefined-only "$work"/site/kmeans_fast/_engine/*.so)
    for symbol in "${@:2}"; do
        [[ $needed == *$symbol* ]] || fail "the build does not call $symbol"
    done
}

# A report goes to file descriptor 2 and ends the process, so pytest must not capture that.
tests=("$PYTHON" -m pytest -q --capture=sys)

check_address() {
    build_with -fsanitize=address,undefined,float-cast-overflow __asan_report __ubsan_handle
    # libstdc++ must be there when ASan starts, or it cannot follow exceptions. Python frees little
    # at exit, so leaks are left to the tests of memory.
    inside "$work" env \
        LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
        ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
        UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1 PYTHONMALLOC=malloc "${tests[@]}" "$@"
}

check_thread() {
    build_with -fsanitize=thread __tsan_write
    (($#)) || set -- -k "threads and not ctrl_c" --ignore tests/runtime
    # The sanitizer needs its addresses free, which a random layout may take.
    inside "$work" setarch -R env \
        LD_PRELOAD="$(g++ -print-file-name=libtsan.so) $(g++ -print-file-name=libstdc++.so)" \
        TSAN_OPTIONS=halt_on_error=1 "${tests[@]}" "$@"
}

need_basics
for name in ${SANITIZERS:-address thread}; do
    step "Sanitizer: $name"
    "check_$name" "$@"
done
step Passed
