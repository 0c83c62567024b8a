"""The runs to compare: their names, which are seeds of one another, and what they cost."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.files import PathLike
from itree.data.treebank import TAG_COLUMNS
from itree.engines import CLASSES, TOPICS
from itree.errors import InputError
from itree.report.reading import read_result
from itree.store.files import FOREST, GRID_TABLE, LOCK, MANIFEST
from itree.store.manifest import shown_settings
from itree.topics.documents.blocks import OPENING_LENGTH
from itree.topics.documents.weights import main_topics
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.result import TopicResult

Runs = Iterable[PathLike] | Mapping[str, PathLike | TopicForest]
TAG_SCORES = "many_to_one", "one_to_one", "v_measure"
_MODELS = {"nfntm": "nFNTM", "nested-hdp": "nested HDP sampler", "hlda": "hLDA sampler"}


@dataclass
class Entry:
    name: str
    result: Any  # a TopicForest or a TreeResult
    learns: str = TOPICS
    engine: str = "imported"
    recipe: object = field(default_factory=object)  # equal for runs that differ only in seed
    seed: int | None = None
    trained_on: tuple[str, ...] = ()  # the scores that its training aims at
    openings: frozenset[str] = frozenset()  # of its training documents, as far as it keeps them
    costs: dict[str, float] = field(default_factory=dict)
    model: str = "another tool's forest"  # in words
    folder: Path | None = None  # if it is a run, and so has a page
    given: tuple[str, ...] = ()  # the scores against tags that it was given
    doubt: float | None = None  # about its documents' weights
    documents: object = field(default_factory=object)  # equal for runs that have the same ones
    main_topics: np.ndarray | None = None  # of those, with −1 for an empty one


def open_runs(runs: Runs) -> list[Entry]:
    if not isinstance(runs, Mapping):
        paths = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError('the runs are not all folders; name the others, as in {"mine": model.forest_}')
        # `runs/grid/*` also names the files that lie beside a grid's runs.
        paths = [path for path in paths if Path(path).name not in (GRID_TABLE, LOCK)]
        runs = {str(path): path for path in {Path(path).resolve(): Path(path) for path in paths}.values()}
    runs = {name: getattr(run, "forest_", run) for name, run in runs.items()}
    entries = [
        Entry(name, run) if isinstance(run, TopicForest) else _open(name, Path(run)) for name, run in runs.items()
    ]
    if not entries:
        raise InputError("no runs to compare; give their folders")
    kinds = {entry.learns: entry.name for entry in entries}
    if len(kinds) > 1:
        raise InputError(f"{kinds[CLASSES]} has word classes and {kinds[TOPICS]} has topics; compare runs of one kind")
    return entries


def _open(name: str, folder: Path) -> Entry:
    if (folder / FOREST).exists() and not (folder / MANIFEST).exists():
        return Entry(name, TopicForest.load(folder))
    result: Any = read_result(folder)
    run, manifest = result.run, result.run.manifest
    engine, settings = manifest["engine"], manifest["settings"]
    openings, more = frozenset[str](), dict[str, Any]()
    if isinstance(result, TopicResult):
        texts = result.findings.openings or [
            each["text"] for topic in result.findings.topics for each in topic["documents"]
        ]
        main = np.concatenate([np.where(b.empty, -1, main_topics(result.forest, b.weights)[0]) for b in result.weights])
        more = {"doubt": result.doubt, "documents": (manifest["data"]["fingerprint"], len(main)), "main_topics": main}
        result, openings = result.forest, frozenset(text[:OPENING_LENGTH] for text in texts if text)
    costs = {"seconds": sum(row["seconds"] for trace in run.traces for row in trace)} | run.usage
    return Entry(
        name,
        result,
        manifest["learns"],
        engine,
        (engine, shown_settings(settings), manifest["data"], manifest.get("history")),
        manifest["seed"],
        tuple(manifest.get("trained_on", ())),
        openings,
        costs,
        _model(engine, settings),
        folder,
        _given_scores(settings),
        **more,
    )


def _model(engine: str, settings: dict[str, Any]) -> str:
    paper = ", as in its paper" if settings.get("preset") == "paper" else ""
    if "children" in settings:
        children = "a sequence" if settings["sequence"] else f"{settings['children']} children"
        split = f", {settings['split_tags'].upper()} split" if settings["split_tags"] else ""
        return f"Infinite Tree{paper}, {children}{split}"
    return _MODELS.get(settings.get("model", engine), engine) + paper


def _given_scores(settings: dict[str, Any]) -> tuple[str, ...]:
    """Either column of tags gives most of the other away."""
    return tuple(map("_".join, product(TAG_COLUMNS, TAG_SCORES))) if settings.get("split_tags") else ()
