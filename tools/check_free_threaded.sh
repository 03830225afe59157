#!/bin/bash
# Builds the wheel for free-threaded Python 3.14 and runs the tests with the GIL off. Arguments go
# to pytest.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/free_threaded python=$CACHE/venv/3.14t/bin/python

step Build
need_basics
need_conda 3.14t python-freethreading=3.14
need_venv 3.14t "$CACHE/conda/3.14t/bin/python" "${BUILD_AND_TEST[@]}"
copy_checkout "$work"
build "$work" "$python"
ls "$work"/dist/*-cp314-cp314t-*.whl

step Tests
# PYTHON_GIL=0 would hide an extension that asks for the GIL. This makes its asking an error.
unset PYTHON_GIL
inside "$work" "$python" -c 'import sys, kmeans_fast; assert not sys._is_gil_enabled()'
inside "$work" "$python" -m pytest -q -W "error:The global interpreter lock" "$@"
step Passed
