"""Runs the packaged workflow in the current folder."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from outlierbench.errors import import_extra


def study_folder() -> Path:
    """The clone, if this is its editable install, or else the copy that the wheel carries."""
    library = Path(__file__).resolve().parents[2]
    return library.parent if library.name == "algorithms" else library / "outlierbench_study"


def reproduce(arguments: Sequence[str]) -> NoReturn:
    workflow = study_folder() / "workflow"
    if "--slurm" in arguments:
        import_extra("snakemake_executor_plugin_slurm", "slurm")
    on_slurm = f"--workflow-profile={workflow / 'profiles' / 'slurm'}"
    arguments = [on_slurm if argument == "--slurm" else argument for argument in arguments]
    command = [sys.executable, "-m", "snakemake", f"--snakefile={workflow / 'Snakefile'}"]
    os.execv(sys.executable, [*command, *arguments])
