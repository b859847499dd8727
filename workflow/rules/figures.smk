import re

DRAWINGS = {name: STUDY.drawing(name) for name in STUDY.figures}
PLOT_CODE = STUDY.code_of("plot.py")


def figures_of(*papers):
    return [name for name, figure in STUDY.figures.items() if figure["paper"] in papers]


def files_of(name):
    folder = f"{FIGURES}/{STUDY.figures[name]['paper']}"
    return [f"{folder}/{name}.{ending}" for ending in DRAWINGS[name]["endings"]]


def figure_files(*papers):
    return [file for name in figures_of(*papers) for file in files_of(name)]


def remove_dropped_figures():
    """Those that a study drew before and no longer has would pass for current ones."""
    listing, files = Path(f"{LOGS}/figures.json"), set(figure_files(*STUDY.papers))
    drawn = set(json.loads(listing.read_text()) if listing.exists() else [])
    for file in sorted(drawn - files):
        if Path(file).exists():
            Path(file).unlink()
            logger.warning(f"Removed {file}, which the study no longer draws.")
    drawn.update(
        str(file) for job in workflow.dag.needrun_jobs() for file in job.output
    )
    listing.parent.mkdir(parents=True, exist_ok=True)
    with atomic_output(listing) as draft:
        draft.write_text(json.dumps(sorted(drawn & files)))


def caption_file(name):
    """`snakemake --report` needs a file for each caption, and reads it as Jinja and as reST."""
    if not OPTIONS.report and not OPTIONS.reporter:
        return None
    path = workflow.snakemake_tmp_dir / f"{name}.rst"
    caption = " ".join(STUDY.figures[name]["caption"].split())
    path.write_text(re.sub(r"([{}*`_|\\])", r"\\\1", caption) + "\n", "utf-8")
    return str(path)


def plot_outputs(paper):
    outputs = []
    for name in figures_of(paper):
        first, *others = files_of(name)
        outputs += [report(first, caption=caption_file(name), category=paper), *others]
    return outputs


def report_inputs(papers, claims):
    return {
        "figures": figure_files(*papers),
        "claims": f"{RESULTS}/claims.csv" if claims else [],
        "config": f"{RESULTS}/config.json",
        "tables": [f"{RESULTS}/{paper}.csv" for paper in papers],
        "pages": sorted((ROOT / "docs" / "papers").glob("*.md")),
        # The findings explain the committed run, and no other.
        "findings": ROOT / "docs" / "findings.md" if STUDY.is_reference else [],
        "templates": sorted((ROOT / "workflow" / "report").glob("*.j2")),
    }


# The rules have a file of their own, since `snakemake --lint` wants them apart from functions.
include: "drawings.smk"
