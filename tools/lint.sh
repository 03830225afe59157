#!/bin/bash
# Runs every linter, and fails if any does. Needs: pip install ".[test,lint]"
cd "$(dirname "$0")/.." || exit
status=0
ruff check . || status=1
ruff format --check . || status=1
cython-lint src/kmeans_fast/_engine/{*.pyx,*.pxi,*/*.pxi} || status=1
python tools/check_layers.py || status=1
mypy || status=1
python -m mypy.stubtest --concise --ignore-missing-stub kmeans_fast._engine._kmeans_fast_kernel || status=1
find src tools -name '*.h' -o -name '*.cpp' | xargs clang-format --dry-run --Werror || status=1
exit $status
