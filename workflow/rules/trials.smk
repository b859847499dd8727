# The set-up, two warm-ups, three attempts and the scoring each have the time limit to themselves.
# A batch of many gets no more, since what it has finished is kept if its job is cut short.
TRIAL_MINUTES = int(STUDY.limits["seconds"] * 7 / 60) + 15
TRIAL_MB = int(STUDY.limits["memory_gb"] * 1000) + 500


localrules:
    store_config,


rule trials:
    input:
        unpack(batch_inputs),
    output:
        touch(f"{LOGS}/batches/{{batch}}.done"),
    log:
        f"{LOGS}/batches/{{batch}}.log",
    threads: 1
    resources:
        runtime=TRIAL_MINUTES,
        mem_mb=TRIAL_MB,
    params:
        plan=lambda wildcards: get_schedule().get_plan_file(wildcards.batch),
        title=batch_title,
        environment=batch_environment,
    message:
        "{params.title}"
    shell:
        'env {params.environment} "$PYTHON" "$SCRIPTS/batch.py" {params.plan:q} > {log:q} 2>&1'


# It takes every core, or on Slurm whole nodes, so that nothing runs beside it.
use rule trials as timed_trial with:
    output:
        touch(f"{LOGS}/batches/{{batch}}.timed"),
    threads: workflow.cores if STUDY.values["alone"] else 1
    resources:
        runtime=TRIAL_MINUTES,
        mem_mb=TRIAL_MB,
        nodes=trial_machines,
        tasks=trial_machines,
        mpi=launcher,
        cpus_per_task=-1,  # with a number of CPUs, Slurm would bind it to only those
        slurm_extra="--exclusive",


# Snakemake deletes a job's outputs when the job starts or fails, so the trials' results are
# declared as outputs only when they are to be deleted.
if OPTIONS.delete_all_output:

    rule trial_result:
        output:
            multiext(f"{RESULTS}/trials/{{measure}}/{{name}}", ".json", ".npz"),


rule gather:
    input:
        trials=lambda wildcards: paper_inputs(wildcards.paper),
        data=paper_data,
    output:
        table=f"{RESULTS}/{{paper}}.csv",
        tasks=f"{RESULTS}/{{paper}}.tasks.csv",
    log:
        f"{LOGS}/gather/{{paper}}.log",
    wildcard_constraints:
        paper="|".join(STUDY.papers),
    resources:
        runtime=240,
        mem_mb=TRIAL_MB,
    params:
        points=lambda wildcards: STUDY.points[wildcards.paper],
        files=lambda wildcards: list(
            map(STUDY.trial_file, paper_trials(wildcards.paper))
        ),
        timelines=lambda wildcards: STUDY.timelines,
        code=STUDY.code_of("gather.py"),
    message:
        "Gathering {output.table}"
    script:
        "../scripts/gather.py"


rule store_config:
    output:
        f"{RESULTS}/config.json",
    log:
        f"{LOGS}/config.log",
    params:
        config=STUDY.config,
    message:
        "Writing {output}"
    script:
        "../scripts/store_config.py"


rule claims:
    input:
        [f"{RESULTS}/{paper}.csv" for paper in STUDY.papers],
    output:
        report(f"{RESULTS}/claims.csv", category="Verdicts"),
    log:
        f"{LOGS}/claims.log",
    localrule: True
    params:
        code=STUDY.code_of("judge.py"),
    message:
        "Judging the claims"
    shell:
        '"$PYTHON" "$SCRIPTS/judge.py" {output:q} {input:q} 2> {log:q}'
