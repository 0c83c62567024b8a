"""Sets each value that a run stores to extremes, and reports any command that then crashes, hangs or gives a traceback.

python tests/fuzz_states.py [RUN...]    by default, the latest stored run of each name
"""

import json
import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np

from helpers import COMMANDS, DEMO_DOCUMENTS, ROOT, invoke

SECONDS, BYTES = 20, 6 * 2**30


def extremes(array):
    """Each has one entry changed, or another shape or type."""
    if array.dtype.kind not in "iuf" or not array.size:
        return
    is_whole = array.dtype.kind != "f"
    values = [0, np.iinfo(array.dtype).max // 2, np.iinfo(array.dtype).min] if is_whole else [0, -1, 1e30, np.nan]
    for value in dict.fromkeys(values):
        changed = array.copy()
        changed.flat[array.size // 2] = value
        yield value, changed
    if array.ndim:
        yield "short", array[:-1]


def changes(run):
    """Each change's name, after it has been made."""
    for path in sorted(run.rglob("*.npz")):
        if path.parent.name not in (run.name, "1") or path.name == "parser.npz":
            continue
        arrays = dict(np.load(path))
        for name in arrays.keys() - {"trace", "rng", "tokenizer"}:
            for value, changed in extremes(arrays[name]):
                np.savez(path, **arrays | {name: changed})
                yield f"{path.relative_to(run)} {name} = {value}"
        np.savez(path, **arrays)
    manifest = json.loads((run / "run.json").read_text())
    for name, stored in manifest["settings"].items():
        if type(stored) in (int, float) and name not in ("sweeps", "epochs"):
            for value in (0, 10**9, float("nan")):
                (run / "run.json").write_text(json.dumps(manifest | {"settings": manifest["settings"] | {name: value}}))
                yield f"run.json {name} = {value}"


def commands(run, scratch):
    manifest = json.loads((run / "run.json").read_text())
    engine, copy, output = manifest["engine"], scratch / "copy", ["-o", scratch / "out", "--overwrite"]
    total = "epochs" if engine == "nfntm" else "sweeps"
    resume = ["-o", copy, "--resume", f"--{total}={len((run / 'trace.csv').read_text().splitlines())}"]
    if engine == "itree-sample":
        treebank = shutil.copy(run / "tagged.conllu", scratch)
        return [[engine, treebank, *resume], ["itree", "parse", copy, treebank, *output]]
    return [[engine, "infer", copy, DEMO_DOCUMENTS, *output], [engine, "train", DEMO_DOCUMENTS, *resume]]


def ends_well(command):
    if not (child := os.fork()):
        signal.alarm(SECONDS)
        resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
        try:
            os._exit(2 * ("out of memory" in invoke(COMMANDS[command[0]], *command[1:]).output))
        except Exception as error:
            print(traceback.format_exception(error)[-1], end="", flush=True)
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


def faults(stored, scratch):
    run, tried = shutil.copytree(stored, scratch / "run"), commands(stored, scratch)
    for name, *arguments in tried:  # which also loads the libraries once
        shutil.copytree(run, scratch / "copy", dirs_exist_ok=True)
        invoke(COMMANDS[name], *arguments)
    for change in changes(run):
        for command in tried:
            shutil.rmtree(scratch / "copy")
            shutil.copytree(run, scratch / "copy")
            if not ends_well(command):
                yield f"{stored.name}: {change}: {command[0]} {command[1]}"


if __name__ == "__main__":
    os.environ["LOKY_MAX_CPU_COUNT"], count = "1", 0
    latest = {run.name: run for run in sorted(ROOT.glob("tests/stored_runs/*/*"))}
    for stored in map(Path, sys.argv[1:] or latest.values()):
        with tempfile.TemporaryDirectory() as scratch:
            for fault in faults(stored, Path(scratch)):
                print(fault, flush=True)
                count += 1
    sys.exit(bool(count))
