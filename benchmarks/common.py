"""What the benchmarks share: where the public data is, and how results are printed."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def data_path(name: str) -> Path:
    path = Path(os.environ.get("ITREE_DATA", "")) / name
    if "ITREE_DATA" not in os.environ or not path.exists():
        sys.exit(f"set ITREE_DATA to the folder that holds {name}; docs/benchmarks.md lists the data sets")
    return path


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells: object) -> None:
    """One row of a Markdown table, as soon as it is known."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def command(name: str) -> str:
    return str(Path(sys.executable).with_name(name))


def peak_megabytes(arguments: Sequence[object]) -> float:
    """Run a command, and return its peak resident memory."""
    # A child inherits its parent's peak, so the command is started by a small process of its own.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", measure, *map(str, arguments)]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
