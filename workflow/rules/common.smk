import json
import os
from functools import cache
from shlex import quote

from outlierbench.system.files import atomic_output
from planning.schedule import Schedule
from user_imports import python_path

RESULTS = str(STUDY.results)
FIGURES = f"figures/{STUDY.run}"
LOGS = f"logs/{STUDY.run}"

# Not as params, whose change would rerun every job when the clone moves.
shell.prefix(
    f"set -euo pipefail; PYTHON={quote(sys.executable)} SCRIPTS={quote(str(SCRIPTS))}; "
    f"export OUTLIERBENCH_RUN_BEGAN={BEGAN}; "
    # Or a `script:` would import a user's module in place of ours of the same name.
    f"export PYTHONPATH={quote(os.pathsep.join([str(SCRIPTS), *python_path()]))}; "
)


wildcard_constraints:
    paper="[A-Za-z0-9_-]+",
    name="[A-Za-z0-9_-]+",
    batch="[0-9a-f]+",


def tables(*papers):
    return [
        f"{RESULTS}/{paper}{kind}.csv" for paper in papers for kind in ("", ".tasks")
    ]


@cache
def get_schedule():
    """Call this from input functions only: the DAG does not exist while rules are defined."""
    forced_rules = {rule.name for rule in workflow.dag.forcerules}
    if OPTIONS.delete_all_output:  # which deletes only the outputs of jobs in the DAG
        forced_rules = {rule.name for rule in workflow.rules}
    return Schedule(STUDY, LOGS, forced_rules | set(map(str, workflow.dag.forcefiles)))


def force_job(output):
    """Make Snakemake run the job that has this output, whatever the modification times are."""
    workflow.dag.forcefiles.add(output)


def data_inputs(wildcards):
    """A user's file is no input, since Snakemake would expand <name> in its path."""
    data = STUDY.data[wildcards.name]
    if get_schedule().is_download_forced(data.name):
        return [data.download]
    if data.is_unusable:
        force_job(data.directory)
    return [ancient(data.download)] if data.download else []


def batch_inputs(wildcards):
    schedule = get_schedule()
    trials = schedule.get_pending_trials(wildcards.batch)
    if trials:
        force_job(schedule.get_marker(wildcards.batch))
    if workflow.executor_plugin and not (workflow.dryrun or workflow.touch):
        for trial in trials:
            trial.require_engine()
    # Within a batch of many, the order of the trials serves instead.
    smaller = [name for trial in trials if trial.has_own_job for name in trial.smaller]
    return {
        "data": sorted({STUDY.data[trial.spec["data"]].directory for trial in trials}),
        "smaller": schedule.get_dependencies(smaller),
    }


def write_batch_plans():
    """Return the trials that this run measures, by their status files."""
    jobs = workflow.dag.needrun_jobs()
    batches = [job.wildcards.batch for job in jobs if "batch" in job.wildcards_dict]
    if not batches:
        return {}
    return get_schedule().write_plans(batches, workflow.execution_settings.retries)


def batch_environment(wildcards):
    """In a quality trial every detector has one core, and in one that runs alone it has all."""
    spec = STUDY.batches[wildcards.batch].trials[0].spec
    if spec["measure"] == "quality":
        return ["NUMBA_NUM_THREADS=1", "LOKY_MAX_CPU_COUNT=1"]
    # Snakemake sets these from `threads`, which on Slurm is not the size of the node.
    limits = "OMP GOTO OPENBLAS MKL NUMEXPR".split()
    return [f"-u {name}_NUM_THREADS" for name in limits] if spec["alone"] else []


def batch_title(wildcards):
    trials = get_schedule().get_pending_trials(wildcards.batch)
    if len(trials) == 1:
        return f"1 trial: {trials[0].title}"
    return (
        f"{len(trials)} trials: {'; '.join(dict.fromkeys(t.algorithm for t in trials))}"
    )


def trial_machines(wildcards):
    return max(trial.machines for trial in STUDY.batches[wildcards.batch].trials)


def launcher(wildcards):
    """Tells Slurm's plugin to start a trial of several machines once: it starts its own workers."""
    return "srun" if trial_machines(wildcards) > 1 else None


def paper_trials(paper):
    return sorted({point["trial"] for point in STUDY.points[paper]})


@cache
def paper_inputs(paper):
    if left_out := STUDY.left_out[paper]:
        extras = ",".join(sorted(set(left_out.values())))
        logger.warning(
            f"Left out of {paper}: {', '.join(left_out)}. "
            f"Install outlierbench with its '{extras}' extra to include them."
        )
    if paper in STUDY.without_hadoop:
        logger.warning(f"Left out of {paper}: Hadoop, which is not installed here.")
    inputs = get_schedule().get_dependencies(paper_trials(paper))
    if OPTIONS.delete_all_output:
        inputs += map(STUDY.trial_file, paper_trials(paper))
    return inputs


def paper_data(wildcards):
    points = STUDY.points[wildcards.paper]
    names = {STUDY.trials[p["trial"]].spec["data"] for p in points if p["against"]}
    return [STUDY.data[name].directory for name in sorted(names)]
