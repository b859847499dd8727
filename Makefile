PYTHON ?= python3
UV := .uv/bin/uv
SYNC := $(UV) sync --locked --python $(PYTHON) --extra spark --extra mrjob --extra pyod
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint setup benchmark fuzz test-cluster test-package test-processors reference

demo: setup
	.venv/bin/snakemake

# Compile once, or each subprocess would: the kernels concurrently at the start, and the modules
# every time where PYTHONDONTWRITEBYTECODE is set.
test: setup
	.venv/bin/python -m compileall -q algorithms workflow/scripts
	.venv/bin/python -c "from outlierbench.neighbors.compiling import load_kernels; load_kernels()"
	.venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo
	.venv/bin/snakefmt --check workflow
	@# The rules run in the Python that runs Snakemake, so they offer no conda environment.
	! .venv/bin/snakemake --lint 2>&1 | grep -E '^ +\* |Error' | grep -v 'conda environment'

setup: $(UV)
	$(SYNC) --inexact

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

# Needs Java 17 and Maven for ELKI, and cpulimit. PARTS chooses among the scripts.
benchmark: $(UV)
	$(SYNC) --inexact --group peers
	mvn --batch-mode --quiet --file benchmarks/elki.xml dependency:copy-dependencies \
		-DoutputDirectory="$(CURDIR)/data/raw/elki" -DmarkersDirectory="$(CURDIR)/data/raw/elki"
	mkdir -p results/benchmark
	for part in $(or $(PARTS),speed hard_inputs default_detector neighbor_family interfaces targets); do \
		bash -o pipefail -c "python -u benchmarks/$$part.py | tee results/benchmark/$$part.txt" || exit; \
	done

fuzz: $(UV)
	$(SYNC) --inexact --group fuzz
	.venv/bin/python tests/fuzz_reader.py -max_total_time=240 -max_len=200 -artifact_prefix=/tmp/

test-package: setup
	bash tests/package.sh $(UV)

# PARTS chooses among hadoop, spark-3.5 and hosts.
test-cluster: $(UV)
	bash tests/cluster/run.sh $(UV) $(PARTS)

# PROCESSORS chooses among avx2, x86-plain, arm-dot and arm-plain.
test-processors: setup
	bash tests/processors.sh $(UV) $(PROCESSORS)

# Makes the finished laptop run the committed one.
reference: setup
	.venv/bin/snakemake --config run=laptop
	rm -rf results/reference figures/reference
	mkdir -p results/reference
	cp results/laptop/*.csv results/laptop/config.json results/reference/
	.venv/bin/snakemake --config run=reference
