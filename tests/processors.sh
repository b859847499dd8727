#!/usr/bin/env bash
# Runs the filters' exactness tests as compiled for other processors. Those of this machine's own
# architecture run natively, and the others under Debian's qemu-user. Needs Debian 12.
# Usage: processors.sh UV [PROCESSOR...]
set -euo pipefail
uv=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
work=$(mktemp -d -t outlierbench-processors-XXXXXX)
trap 'rm -rf "$work"' EXIT

# Unpacks Debian's Python and the locked packages for another architecture, without root.
unpack() {
    local root=$work/$1
    [ ! -d "$root" ] || return 0
    mkdir -p "$root"/apt/{lists,archives}/partial
    local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State=$root/apt"
        -o "Dir::Cache=$root/apt" -o Dir::State::status=/dev/null -o Debug::NoLocking=1
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends --yes python3 libstdc++6 libgomp1
    for package in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    "$uv" export --quiet --locked --no-hashes --no-emit-project > "$work/locked.txt"
    "$uv" pip install --quiet --target "$root/packages" --python-version 3.11 --python-platform "$1-manylinux_2_34" \
        --constraint "$work/locked.txt" numba pandas psutil pyarrow pytest scikit-learn
}

for processor in ${*:-avx2 x86-plain arm-dot arm-plain}; do
    case $processor in
        avx2) set -- x86_64 amd64 haswell Haswell "x86.avx2.pmadd.ub.sw x86.avx2.pmadd.wd" ;;
        x86-plain) set -- x86_64 amd64 nehalem Nehalem "" ;;
        arm-dot) set -- aarch64 arm64 cortex-a76 cortex-a76 aarch64.neon.sdot.v4i32.v16i8 ;;
        arm-plain) set -- aarch64 arm64 cortex-a72 cortex-a72 "" ;;
        *) echo "There is no processor $processor." >&2; exit 2 ;;
    esac
    python=(.venv/bin/python)
    if [ "$1" != "$(uname -m)" ]; then
        unpack "$1" "$2"
        python=(env "PYTHONPATH=$work/$1/packages:algorithms" "qemu-$1" -L "$work/$1" -cpu "$4" "$work/$1/usr/bin/python3.11")
    fi
    echo "$processor:"
    NUMBA_CPU_NAME=$3 NUMBA_CPU_FEATURES='' NUMBA_CACHE_DIR=$work/cache EXPECTED_INSTRUCTIONS=$5 \
        "${python[@]}" -m pytest --quiet --noconftest -p no:cacheprovider tests/test_filters.py
done
