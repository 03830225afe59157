#!/bin/bash
# Compiles the native sources for Linux, Windows and macOS on both CPU families, with warnings as
# errors, and looks for what MSVC lacks. Nothing is linked or run. Arguments select toolchains by
# name: see tools/compilers.py.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/compilers

need_basics
need_debian clang g++-aarch64-linux-gnu g++-mingw-w64-x86-64-posix libsimde-dev
need_conda 3.11 python=3.11
need_venv zig python3 "ziglang==0.15.2"
copy_checkout "$work"
cd "$work"
ZIG=$(echo "$CACHE"/venv/zig/lib/python*/site-packages/ziglang/zig) ZIG_GLOBAL_CACHE_DIR=$CACHE/zig \
    PYTHON_HEADERS=$CACHE/conda/3.11/include/python3.11 PYTHONPATH=. "$PYTHON" tools/compilers.py "$@"
step Passed
