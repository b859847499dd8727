"""Stores the config, as the run saw it, with its results."""

import json
from pathlib import Path
from typing import Any

from outlierbench.system.files import atomic_output

from results import FORMAT_VERSION

if __name__ == "__main__":
    job: Any = globals()["snakemake"]
    with atomic_output(Path(job.output[0])) as draft:
        draft.write_text(
            json.dumps({"format_version": FORMAT_VERSION, **job.params.config}, indent=1)
        )
