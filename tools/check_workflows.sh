#!/bin/bash
# Lints the workflows and the shell scripts, and compares what cibuildwheel would build with what
# is intended.
source "$(dirname "$0")/common.sh"
cd "$CHECKOUT"

step "actionlint and shellcheck"
need_conda linters actionlint shellcheck
export PATH=$CACHE/conda/linters/bin:$PATH
actionlint .github/workflows/*.yml
shellcheck --external-sources --source-path=SCRIPTDIR .ci/run tools/*.sh tools/simde/c++

step cibuildwheel
need_venv cibuildwheel python3 "$(grep -oP 'cibuildwheel~=[0-9.]+' .github/workflows/release.yml)"
# expect_builds SYSTEM ARCHS PLATFORM...: in the workflow, each runner takes its own of the archs.
expect_builds() {
    local platform
    for platform in "${@:3}"; do printf "%s-$platform\n" cp31{1,2,3,4,5} cp31{4,5}t; done | sort |
        diff - <("$CACHE/venv/cibuildwheel/bin/cibuildwheel" --print-build-identifiers \
            --platform "$1" --archs "$2" | sort)
    echo "$1: ${*:3}"
}
expect_builds linux x86_64,aarch64 {many,musl}linux_{x86_64,aarch64}
expect_builds macos x86_64,arm64 macosx_{x86_64,arm64}
expect_builds windows AMD64,ARM64 win_{amd64,arm64}
step Passed
