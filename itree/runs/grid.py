"""Runs every combination of some settings. A worker trains in a folder of its own and sends the files back."""

import hashlib
import json
import re
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from sklearn.base import clone
from threadpoolctl import threadpool_limits

from itree.data.corpus_reader import read_corpus
from itree.data.files import read_lines, replace_atomically, write_csv
from itree.data.treebank_reader import read_treebank
from itree.engines import MODELS, model_class
from itree.errors import InputError, check_choice
from itree.runs import folder as run_folder
from itree.runs.chains import WORKER_LOCK
from itree.runs.executors import Workers, describe_failure
from itree.runs.options import take_corpus_options

MAX_RUNS = 10_000
_KEYS = {"model": str, "inputs": list, "output": str, "test": str, "options": dict, "grid": dict}
_SCORES = ("classes", "topics", "log_joint", "npmi", "tu", "clnpmi", "perplexity", "many_to_one", "v_measure")


@dataclass
class Grid:
    cells: dict[Path, tuple[dict[str, Any], Any]]  # by folder: the values that vary, and the unfitted model
    data: Any
    fit_options: dict[str, Any]
    output: Path


def read_grid(path: Path) -> Grid:
    """Paths in the file are relative to it."""
    try:
        spec = tomllib.loads("\n".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML ({error}); correct it") from None
    if isinstance(spec.get("inputs"), str):
        spec["inputs"] = [spec["inputs"]]
    for key in {"model", "inputs", "output", *spec}:
        if not isinstance(spec.get(key), _KEYS.get(key, ())):
            raise InputError(f"{path}: {key} is missing, unknown or of the wrong type; the keys are {', '.join(_KEYS)}")
    check_choice(f"{path}: model", spec["model"], MODELS)
    options, axes = (
        {key.replace("-", "_"): v for key, v in spec.get(part, {}).items()} for part in ("options", "grid")
    )
    if (
        not all(isinstance(values, list) and values for values in axes.values())
        or prod(map(len, axes.values())) > MAX_RUNS
    ):
        raise InputError(f"{path}: give each entry of [grid] a list of values, for at most {MAX_RUNS:,} runs in all")

    reading, inputs = take_corpus_options(options), [path.parent / str(name) for name in spec["inputs"]]
    reading |= {key: path.parent / str(reading[key]) for key in ("vocabulary", "label_names") if key in reading}
    data: Any
    if spec["model"] == "infinite-tree":
        if "test" in spec or reading.keys() - {"encoding"}:
            raise InputError(f"{path}: test and the options of corpora are for topic models; leave them out")
        data = read_treebank(inputs, **reading)
        content, fit_options = run_folder.fingerprint(data.lines), {}
    else:
        data = read_corpus(inputs, **reading)
        fit_options = {"test": read_corpus(path.parent / spec["test"], **reading)} if "test" in spec else {}
        content = "".join(_fingerprint(corpus) for corpus in (data, *fit_options.values()))

    blank, output, cells = model_class(spec["model"])(), path.parent / spec["output"], {}
    known = [name for name in blank.get_params() if name not in ("random_state", "workers", "scheduler")]
    for name in (*options, *axes):
        check_choice(f"{path}: an option", name, [*known, "seed"])
    for values in product(*axes.values()):
        varied = dict(zip(axes, values, strict=True))
        chosen = {"seed": 0} | options | varied
        # The digest makes a changed option or input a new run, so no table mixes old and new.
        digest = hashlib.sha256(json.dumps([spec["model"], content, chosen], sort_keys=True, default=str).encode())
        name = re.sub(r"[^\w.=]+", "-", "_".join(f"{key}={value}" for key, value in varied.items()))[:100]
        model = clone(blank).set_params(random_state=chosen.pop("seed"), **chosen)
        model._settings()
        cells[output / f"{name}_{digest.hexdigest()[:8]}".lstrip("_")] = varied, model
    return Grid(cells, data, fit_options, output)


def _fingerprint(corpus: Any) -> str:
    content = (
        [corpus.texts] if corpus.counts is None else [corpus.counts.indptr, corpus.counts.indices, corpus.counts.data]
    )
    return run_folder.fingerprint(corpus.ids, corpus.vocabulary or [], *content)


def run_grid(
    path: Path, workers: int | None, scheduler: str | None, say: Callable[[str], None]
) -> tuple[list[str], list[list[Any]]]:
    """Returns the table that it writes as grid.csv."""
    grid, failures = read_grid(path), []
    grid.output.mkdir(parents=True, exist_ok=True)
    waiting = [folder for folder in grid.cells if not (folder / run_folder.METRICS).exists()]
    say(f"{len(grid.cells) - len(waiting)} of {len(grid.cells)} runs are finished")
    with run_folder.locked(grid.output), Workers(workers, scheduler) as pool:

        def start(folder: Path) -> None:
            pool.submit(folder, _train, grid.cells[folder][1], grid.data, grid.fit_options)

        for folder, future in pool.results(waiting, start):
            if error := future.exception():
                failures.append(f"{folder} failed ({describe_failure(error)})")
            else:
                _store(folder, future.result())
            say(failures[-1] if error else f"{folder} is finished")
    rows = [{"run": folder.name, **varied, **_scores(folder)} for folder, (varied, _) in grid.cells.items()]
    header = list(dict.fromkeys(name for row in rows for name in row))
    table = header, [[row.get(name) for name in header] for row in rows]
    write_csv(grid.output / "grid.csv", *table)
    if failures:
        raise InputError(f"{failures[0]}; grid.csv has the finished runs, and the same command tries the rest again")
    return table


def _train(model: Any, data: Any, fit_options: dict[str, Any]) -> dict[str, bytes]:
    with WORKER_LOCK, threadpool_limits(1), tempfile.TemporaryDirectory() as name:
        model.fit(data, run=name, **fit_options)
        return {path.relative_to(name).as_posix(): path.read_bytes() for path in Path(name).rglob("[!.]*.*")}


def _store(folder: Path, files: dict[str, bytes]) -> None:
    for name in sorted(files, key=lambda name: name == run_folder.METRICS):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(folder / name, "wb") as file:
            file.write(files[name])


def _scores(folder: Path) -> dict[str, Any]:
    if not (folder / run_folder.METRICS).exists():
        return {}
    metrics = run_folder.read_metrics(folder)
    scores = {name: metrics[name] for name in _SCORES if name in metrics}
    for part in ("test" if "test" in metrics else "train", "upos", "xpos"):
        scores |= {f"{part}_{name}": metrics[part][name] for name in _SCORES[3:] if name in metrics.get(part, {})}
    return scores
