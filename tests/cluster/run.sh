#!/usr/bin/env bash
# Runs the checks that need a cluster. Each cluster lives in network namespaces of its own, and is
# removed afterwards. Needs root, Java 17, and Debian's maven, iproute2, slurm-wlm and munge.
# Usage: run.sh UV [PART...]
set -euo pipefail
uv=$(realpath "$1") here=$(dirname "$(realpath "$0")")
shift
parts=${*:-hadoop spark-3.5 hosts}
test "$(id -u)" = 0 || { echo "This needs root, to make hosts and to run as other users."; exit 1; }

# Not in /tmp, since each host has its own.
work=$(mktemp -d /var/tmp/outlierbench-cluster-XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
export CLUSTER_WORK=$work
[ -z "${OUTLIERBENCH_MIRROR:-}" ] || OUTLIERBENCH_MIRROR=$(realpath "$OUTLIERBENCH_MIRROR")

# Some workers run as another user, who cannot read a clone or a Python in root's home.
install() {
    UV_PROJECT_ENVIRONMENT="$work/$1" "$uv" sync --quiet --locked --no-editable --reinstall-package outlierbench \
        --python "${CLUSTER_PYTHON:-/usr/bin/python3}" --extra spark --extra mrjob "${@:2}"
}
pytest=(-m pytest -v --tb=short -p no:cacheprovider)

for part in $parts; do
    case $part in
        hadoop)
            install hadoop
            "$here/hadoop.sh" "$work/hadoop/bin/python" "${pytest[@]}" "$here"/test_on_{hadoop,yarn}.py
            ;;
        spark-3.5)
            install old
            "$uv" pip install --quiet --python "$work/old" "pyspark==3.5.*"
            "$work/old/bin/python" "${pytest[@]}" -k "(spark or frame) and not (everywhere and not 2-X1)" \
                "$here"/../test_{engines,saved_models,passthrough,spark_environments,spark_files,spark_ml,spark_plans,spark_sessions}.py
            ;;
        hosts)
            for program in slurmctld slurmd munged ip tc; do
                command -v $program > /dev/null || { echo "$program is missing."; exit 1; }
            done
            # The plugin slows every snakemake call where no controller runs, so only this part has it.
            install hosts --extra slurm
            oldest=$(grep -o 'snakemake-executor-plugin-slurm>=[0-9.]*' "$here/../../pyproject.toml")
            "$uv" pip install --quiet --python "$work/hosts" --target "$work/oldest-plugin" --no-deps "${oldest/>/=}"
            unshare --net --mount --uts --pid --kill-child --mount-proc \
                bash -c '"$@"; exit' - "$work/hosts/bin/python" "${pytest[@]}" "$here"/test_on_{hosts,slurm}.py
            ;;
        *) echo "There is no part $part."; exit 1 ;;
    esac
done
echo "The checks passed: $parts."
