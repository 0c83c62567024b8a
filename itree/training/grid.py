"""Runs every combination of some settings. A worker trains in a folder of its own and sends the files back."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from itree.data.writing import write_csv, writing
from itree.errors import InputError
from itree.store.files import GRID_TABLE, METRICS, read_metrics
from itree.store.folder import locked
from itree.store.outputs import claimed
from itree.training.chains import WORKER_LOCK
from itree.training.grid_file import Grid, read_grid
from itree.training.workers import Workers, describe_failure

_SCORES = ("classes", "topics", "log_joint", "npmi", "tu", "clnpmi", "perplexity", "many_to_one", "v_measure")


def run_grid(
    path: Path, workers: int | None, scheduler: str | None, overwrite: bool, say: Callable[[str], None]
) -> tuple[list[str], list[list[Any]]]:
    """Returns the table that it writes as grid.csv."""
    grid = read_grid(path)
    with claimed([grid.output / GRID_TABLE], "grid", overwrite, grid.inputs):
        return _finish(grid, workers, scheduler, say)


def _finish(
    grid: Grid, workers: int | None, scheduler: str | None, say: Callable[[str], None]
) -> tuple[list[str], list[list[Any]]]:
    failures = []
    waiting = [folder for folder in grid.cells if not (folder / METRICS).exists()]
    say(f"{len(grid.cells) - len(waiting)} of {len(grid.cells)} runs are finished")
    with locked(grid.output), Workers(workers, scheduler) as pool:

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
    write_csv(grid.output / GRID_TABLE, *table)
    if failures:
        raise InputError(
            f"{failures[0]}; {GRID_TABLE} has the finished runs, and the same command tries the rest again"
        )
    return table


def _train(model: Any, data: Any, fit_options: dict[str, Any]) -> dict[str, bytes]:
    with WORKER_LOCK, model.new_engine().one_thread(), tempfile.TemporaryDirectory() as name:
        model.fit(data, run=name, **fit_options)
        return {path.relative_to(name).as_posix(): path.read_bytes() for path in Path(name).rglob("[!.]*.*")}


def _store(folder: Path, files: dict[str, bytes]) -> None:
    for name in sorted(files, key=lambda name: name == METRICS):
        with writing(folder / name, "wb") as file:
            file.write(files[name])


def _scores(folder: Path) -> dict[str, Any]:
    if not (folder / METRICS).exists():
        return {}
    metrics = read_metrics(folder)
    scores = {name: metrics[name] for name in _SCORES if name in metrics}
    for part in ("test" if "test" in metrics else "train", "upos", "xpos"):
        scores |= {f"{part}_{name}": metrics[part][name] for name in _SCORES[3:] if name in metrics.get(part, {})}
    return scores
