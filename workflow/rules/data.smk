localrules:
    fetch,


rule fetch:
    output:
        "data/raw/{name}.{format}",
    log:
        "logs/fetch/{name}.{format}.log",
    wildcard_constraints:
        format="csv|npz",
    message:
        "Fetching {wildcards.name}"
    shell:
        '"$PYTHON" "$SCRIPTS/fetch.py" {wildcards.name} {output:q} 2> {log:q}'


rule prepare:
    input:
        data_inputs,
    output:
        directory("data/prepared/{name}"),
    log:
        "logs/prepare/{name}.log",
    resources:
        runtime=120,
        mem_mb=8000,
    params:
        spec=lambda wildcards: json.dumps(STUDY.data[wildcards.name].spec),
        user_file=lambda wildcards: STUDY.data[wildcards.name].user_file or [],
    message:
        "Preparing {wildcards.name}"
    shell:
        '"$PYTHON" "$SCRIPTS/prepare.py" {params.spec:q} {output:q} {input:q} {params.user_file:q} 2> {log:q}'
