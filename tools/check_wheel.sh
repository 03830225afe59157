#!/bin/bash
# Builds the sdist, and the Linux wheel from it; audits the wheel; and tests that one file on three
# Pythons, with no compiler on the path. Also installs from git. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
work=$CACHE/build/wheel
export CC="ccache gcc" CXX="ccache g++"

step "Build the sdist, and the wheel from it"
need_basics
need_venv audit python3 build auditwheel patchelf abi3audit twine
export PATH=$CACHE/venv/audit/bin:$PATH
copy_checkout "$work"
cd "$work"
python -m build >build.log 2>&1 || fail "$(cat build.log)"
twine check --strict dist/*

step Audit
auditwheel repair -w wheelhouse dist/*.whl
wheel=$(ls "$work"/wheelhouse/*-cp311-abi3-manylinux*.whl)
abi3audit --strict --summary "$wheel"
python -m zipfile -e "$wheel" unpacked
strays=$(find unpacked -type f -not -path '*.dist-info/*' \
    -not -name '*.py' -not -name '*.pyi' -not -name py.typed -not -name '*.abi3.so')
[[ -z $strays ]] || fail "the wheel holds $strays"
library=$(ls unpacked/kmeans_fast/_engine/*.abi3.so)
[[ $(readelf -S "$library") != *.debug_* ]] || fail "the wheel holds debug information"
[[ $(nm -D --defined-only --demangle "$library") != *" T kmeans_fast::"* ]] ||
    fail "the extension exports its own functions"
ls -l "$wheel"

step "Install from git"
repository=$CACHE/build/repository
copy_checkout "$repository"
git -C "$repository" init -q
git -C "$repository" add -A
git -C "$repository" -c user.name=check -c user.email= commit -qm "The working tree"
"$PYTHON" -m pip install -q --no-deps --target "$work/site" "git+file://$repository"
rm -r "$work/src"
inside "$work" "$PYTHON" -m pytest -q tests/api/test_digests.py

oldest=$(grep -oP 'dependencies = \["numpy>=\K[0-9.]+' pyproject.toml)
for pair in "3.11 numpy==$oldest" "3.12 numpy" "3.13 numpy"; do
    read -r version numpy <<<"$pair"
    step "Python $version with $numpy"
    need_conda "$version" "python=$version"
    need_venv "$version" "$CACHE/conda/$version/bin/python" "$numpy" scipy pytest hypothesis
    bin=$CACHE/venv/$version/bin
    env -u CC -u CXX PATH="$bin" "$bin/pip" install -q --no-index --no-deps --force-reinstall "$wheel"
    env -u CC -u CXX PATH="$bin" "$bin/python" -m pytest -q "$@"
done
step Passed
