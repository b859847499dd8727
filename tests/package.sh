#!/usr/bin/env bash
# Tests the wheel outside the clone, on the lowest Python and dependencies that pyproject.toml allows:
# both commands with no extras, then the README's examples and a selection of the tests with extras.
# Last, it installs from a git URL with the highest versions. Usage: package.sh UV
set -euo pipefail
uv=$(realpath "$1") clone=$PWD work=$(mktemp -d) original_path=$PATH
trap 'rm -rf "$work"' EXIT

"$uv" build --quiet --wheel --out-dir "$work"
cd "$work"
"$uv" venv --quiet --python "$(sed -n 's/^requires-python = ">=\([0-9.]*\).*/\1/p' "$clone/pyproject.toml")" env
# A wheel's dependencies are not direct ones for uv, so pyproject.toml is named too.
install_lowest() {
    "$uv" pip install --quiet --python env --resolution lowest-direct --requirements "$clone/pyproject.toml" "$@"
}
install_lowest ./*.whl
# Compiling each module on its first import is quicker than compiling all of them.
unset PYTHONDONTWRITEBYTECODE
export PATH="$work/env/bin:/usr/bin:/bin"

{ echo a,b; seq 1 40 | sed 's/.*/&,0/'; echo 500,500; } > table.csv
outlierbench detect table.csv --save-model table.model > /dev/null
outlierbench detect table.csv --model table.model | grep " 41 .* b 500 (usual 0)" > /dev/null
outlierbench detect table.csv --method lof -o scores.csv 2> first.log
grep -q "happens once" first.log
test "$(grep true scores.csv | cut -d, -f1)" = 41
outlierbench detect table.csv --method lof --search loop 2> second.log > /dev/null
test ! -s second.log
(outlierbench detect table.csv --engine spark 2>&1 || true) | grep -q "pip install"
(outlierbench reproduce mr_dlof 2>&1 || true) | grep -c "mrjob is not installed" > /dev/null
test ! -e data

# The worked example of docs/plugins.md, on stand-ins for three of its datasets, since no test may download.
example() { awk -v start="\`\`\`$1" '$0 == start {on = 1; next} on && /^```/ {exit} on' "$clone/docs/plugins.md"; }
mkdir study && cd study
example python > nearest_centre.py
example yaml > mine.yaml
outlierbench reproduce --configfile mine.yaml --config 'set={stand_ins: true, repeats: 1}' \
    'study={datasets: [breastw, glass, wine]}' 2> run.log || { cat run.log; exit 1; }
grep -q "Trials: 45 finished." run.log
test "$(ls results)" = mine
for output in report.html scaling/scaling.pdf quality/{roc_auc.{csv,html,tex},ranks.{pdf,tex},quality_and_time.pdf}; do
    test -s "figures/mine/$output"
done
grep -q "Nearest centre, centres = 16" figures/mine/quality/roc_auc.tex
cd ..

outlierbench reproduce figures/reference/goda/fig6_k.png --quiet all --config run=reference
test -s figures/reference/goda/fig6_k.png

# With a Slurm client installed, the slurm extra delays every Snakemake call: test-cluster covers it.
# The spark-connect extra would replace PySpark 3.5 with 4.
install_lowest --extra spark --extra mrjob --extra pyod
"$uv" pip install --quiet --python env pytest
python "$clone/tests/check_lower_bounds.py" spark mrjob pyod
PATH="$work/env/bin:$original_path" pytest --quiet -p no:cacheprovider --disable-warnings \
    "$clone"/tests/test_{model_file,process_state,protocols,raw_columns}.py \
    "$clone/tests/test_docs.py"::test_{"python_examples_run[README.md]",command_line_examples_run} \
    "$clone/tests/test_engines.py::test_top_share_on_every_engine" \
    "$clone/tests/test_reading.py::test_is_read"

"$uv" pip install --quiet --python env --upgrade --reinstall-package outlierbench "git+file://$clone"
outlierbench reproduce --dry-run --quiet all > plan.log
echo "The package works outside the clone, on the lowest declared versions."
