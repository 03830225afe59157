#!/bin/bash
# Runs the tests under AddressSanitizer and UBSan, then those of threads under ThreadSanitizer.
# Arguments go to pytest.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/sanitizers
sanitize="-fsanitize=address,undefined,float-cast-overflow"

step Build
need_basics
copy_checkout "$work"
printf '[build_ext]\ndebug = 1\n' >"$work/setup.cfg"
# Python's own flags make signed overflow legal, which it is not with MSVC. -O1 builds far sooner.
CXXFLAGS="$sanitize -O1 -fno-wrapv -fno-var-tracking" LDFLAGS=$sanitize build "$work"
needed=$(nm -D --undefined-only "$work"/site/kmeans_fast/_engine/*.so)
[[ $needed == *__asan_report* && $needed == *__ubsan_handle* ]] || fail "the build has no sanitizers"

step Tests
# libstdc++ must be there when ASan starts, or it cannot follow exceptions. Python frees little at
# exit, so leaks are left to the tests of memory. A report goes to file descriptor 2 and ends the
# process, so pytest must not capture that.
inside "$work" env \
    LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
    UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1 \
    PYTHONMALLOC=malloc "$PYTHON" -m pytest -q --capture=sys "$@"

step "Build with ThreadSanitizer"
copy_checkout "$work"
printf '[build_ext]\ndebug = 1\n' >"$work/setup.cfg"
CXXFLAGS="-fsanitize=thread -O1 -fno-var-tracking" LDFLAGS=-fsanitize=thread build "$work"
needed=$(nm -D --undefined-only "$work"/site/kmeans_fast/_engine/*.so)
[[ $needed == *__tsan_write* ]] || fail "the build has no sanitizer"

step "Tests of threads"
(($#)) || set -- -k "threads and not thousand" tests/{api,engine,start}
# The sanitizer needs its addresses free, which a random layout may take.
inside "$work" setarch -R env LD_PRELOAD="$(g++ -print-file-name=libtsan.so)" \
    TSAN_OPTIONS=halt_on_error=1 "$PYTHON" -m pytest -q --capture=sys "$@"
step Passed
