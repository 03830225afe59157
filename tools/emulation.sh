# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153  # Variables cross between the sourced files.
# Sourced after common.sh: builds for x86_64 or aarch64 on either, and Pythons that run under qemu.

# These measure or limit time and memory, which are then the emulator's, or take minutes in it.
NOT_EMULATED=(-k "not (ctrl_c or two_to_the_31 or never_dense or (memory and not bits_of_memory))")

# need_foreign_python ARCH: Debian's Python for ARCH in $CACHE/ARCH/root, and the tests' packages.
need_foreign_python() {
    local home=$CACHE/$1 version
    local -A debian=([x86_64]=amd64 [aarch64]=arm64)
    need_debian "g++-${1/_/-}-linux-gnu" mmdebstrap
    [[ -e $home/.complete ]] && return
    as_root rm -rf "$home"
    mkdir -p "$home"
    # shellcheck disable=SC1091
    as_root mmdebstrap --quiet --variant=extract --architectures="${debian[$1]}" \
        --include=python3,libpython3-dev,libstdc++6 \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$home/root"
    version=$(readlink "$home/root/usr/bin/python3")
    "$PYTHON" -m pip install -q --target "$home/packages" --only-binary :all: \
        --platform "manylinux_2_28_$1" --platform "manylinux2014_$1" \
        --python-version "${version#python}" numpy scipy pytest hypothesis
    touch "$home/.complete"
}

# build_for ARCH DIRECTORY
build_for() {
    need_debian qemu-user
    copy_checkout "$2"
    if [[ $1 == "$(uname -m)" ]]; then
        build "$2"
        return
    fi
    need_foreign_python "$1"
    local include=$CACHE/$1/root/usr/include compiler=$1-linux-gnu-g++
    _PYTHON_HOST_PLATFORM=linux-$1 CC=$1-linux-gnu-gcc CXX="ccache $compiler" \
        LDSHARED="$compiler -shared" LDCXXSHARED="$compiler -shared" \
        CPPFLAGS="-I$(echo "$include"/python3.*) -idirafter $include" build "$2"
}

# emulated_python ARCH CPU: prints the path of a script that stands in for python. It is also
# sys.executable, so the processes that tests start are emulated too.
emulated_python() {
    local prefix=$CACHE/emulated/$1-${2//,/} python=$PYTHON root=/ packages
    packages=$("$PYTHON" -c 'import site; print(site.getsitepackages()[0])')
    if [[ $1 != "$(uname -m)" ]]; then
        root=$CACHE/$1/root python=$CACHE/$1/root/usr/bin/python3 packages=$CACHE/$1/packages
    fi
    python=$(realpath "$python")
    mkdir -p "$prefix/bin"
    echo "home = $(dirname "$python")" >"$prefix/pyvenv.cfg"
    cat >"$prefix/bin/python" <<END
#!/bin/sh
export PYTHONPATH="\$PYTHONPATH:$packages"
QEMU_CPU=$2 exec qemu-$1 -L "$root" -0 "\$0" "$python" "\$@"
END
    chmod +x "$prefix/bin/python"
    echo "$prefix/bin/python"
}
