localrules:
    report,
    quality_report,


# One job draws all of a paper's figures, since starting Python costs as much as drawing one.
for paper in filter(figures_of, STUDY.papers):

    rule:
        name:
            f"plot_{paper}"
        input:
            tables(paper),
        output:
            plot_outputs(paper),
        log:
            f"{LOGS}/plot/{paper}.log",
        localrule: True
        params:
            folder=lambda wildcards, output: Path(output[0]).parent.as_posix(),
            # A function, or Snakemake would take the braces of the JSON for wildcards.
            specs=lambda wildcards, paper=paper: [
                json.dumps(DRAWINGS[name] | {"name": name})
                for name in figures_of(paper)
            ],
            code=PLOT_CODE,
        message:
            f"Drawing {FIGURES}/{paper}"
        shell:
            '"$PYTHON" "$SCRIPTS/plot.py" {input:q} {params.folder:q} {params.specs:q} 2> {log:q}'


rule report:
    input:
        **report_inputs(STUDY.papers, claims=not STUDY.is_own),
    output:
        f"{FIGURES}/report.html",
    log:
        f"{LOGS}/report.log",
    params:
        run=STUDY.run,
        figures=lambda wildcards: STUDY.figures,
        drawings=lambda wildcards: DRAWINGS,
        code=STUDY.code_of("report.py"),
    message:
        "Writing {output}"
    script:
        "../scripts/report.py"


# So that the benchmark can be read without running the papers.
use rule report as quality_report with:
    input:
        **report_inputs(["quality"], claims=False),
    output:
        f"{FIGURES}/quality.html",
    log:
        f"{LOGS}/quality_report.log",
