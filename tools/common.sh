# shellcheck shell=bash
# Sourced by the check_*.sh scripts, which need Debian or Ubuntu. Toolchains, environments and
# builds are kept in $CACHE, outside the checkout; delete it to start afresh.
set -euo pipefail

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${KMEANS_FAST_CACHE:-$HOME/.cache/kmeans_fast}
export CCACHE_DIR=$CACHE/ccache CCACHE_BASEDIR=$CACHE CCACHE_NOHASHDIR=1
unset PYTHONPATH PYTHONDONTWRITEBYTECODE KMEANS_FAST_SIMD
mkdir -p "$CACHE"

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

need_debian() {
    dpkg -s "$@" &>/dev/null && return
    as_root apt-get update -qq
    as_root apt-get install -qq -y "$@"
}

# need_conda NAME PACKAGE...: makes $CACHE/conda/NAME from conda-forge.
need_conda() {
    local prefix=$CACHE/conda/$1
    [[ -e $prefix/.complete ]] && return
    command -v micromamba >/dev/null || fail "this check needs micromamba on the path"
    micromamba create -q -y -p "$prefix" -c conda-forge "${@:2}"
    touch "$prefix/.complete"
}

# need_venv NAME PYTHON REQUIREMENT...: makes $CACHE/venv/NAME.
need_venv() {
    local prefix=$CACHE/venv/$1
    [[ $(cat "$prefix/.complete" 2>/dev/null) == "${*:3}" ]] && return
    "$2" -m venv --clear "$prefix"
    "$prefix/bin/pip" install -q "${@:3}"
    echo "${*:3}" >"$prefix/.complete"
}

BUILD_AND_TEST=("setuptools>=77" Cython numpy scipy pytest hypothesis)
PYTHON=$CACHE/venv/default/bin/python

need_basics() {
    need_debian g++ ccache git
    need_venv default python3 "${BUILD_AND_TEST[@]}"
}

# copy_checkout DIRECTORY: the working tree, uncommitted changes included, without ignored files.
copy_checkout() {
    rm -rf "$1"
    mkdir -p "$1"
    git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard |
        tar -C "$CHECKOUT" --null --ignore-failed-read -T - -c | tar -C "$1" -x
}

# build DIRECTORY [PYTHON]: builds a wheel from the copy in DIRECTORY, and unpacks it into site/
# there. The sources are then removed, so that the copy's tests can only see the wheel.
build() {
    local python=${2:-$PYTHON}
    CC="ccache ${CC:-gcc}" CXX=${CXX:-ccache g++} \
        "$python" -m pip wheel -q --no-deps --no-build-isolation -w "$1/dist" "$1"
    "$python" -m zipfile -e "$1"/dist/*.whl "$1/site"
    rm -r "${1:?}/src"
}

# inside DIRECTORY COMMAND...: runs a command with the wheel that was built there.
inside() { (cd "$1" && PYTHONPATH=$1/site "${@:2}"); }

# expect_sets DIRECTORY PYTHON NAMES: which instruction sets are found. The first must be in use.
expect_sets() {
    local found
    found=$(inside "$1" "$2" -c 'from kmeans_fast._engine import *
print(instruction_set(), *instruction_sets()[1:])')
    [[ $found == "$3" ]] || fail "expected the instruction sets '$3', found '$found'"
    echo "instruction sets: $found"
}
