"""Names, merges, drops and moves topics."""

import tomllib
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.files import read_lines
from itree.data.spool import Spool
from itree.errors import InputError, check_choice
from itree.topics.doc_topics import WeightBlock
from itree.topics.forest import TopicForest, walk
from itree.topics.results import TopicResults, derive
from itree.topics.weighing import moved_weights

ROOT = "root"
_FORMS = {"merge": "[[4, 5]]", "drop": "[9]", "name": '{ 4 = "Rugby" }', "move": '{ 12 = 3, 7 = "root" }'}


def read_edits(path: Path) -> dict[str, Any]:
    try:
        edits = tomllib.loads("\n".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML ({error}); correct it") from None
    if not edits:
        raise InputError(f"{path}: no edits; write them as in name = {_FORMS['name']}")
    for key in edits:
        check_choice(f"{path}: a key", key, _FORMS)
    return edits


@dataclass(frozen=True)
class Edits:
    """By row of the forest that they apply to."""

    merge: list[list[int]]
    drop: set[int]
    name: dict[int, str]
    move: dict[int, int | None]

    @classmethod
    def checked(cls, forest: TopicForest, merge: Any, drop: Any, name: Any, move: Any) -> "Edits":
        """From what a user gave, by id."""
        row_of = {str(key): row for row, key in enumerate(forest.ids)}

        def row(key: object) -> int:
            if not isinstance(key, Integral | str) or str(key) not in row_of:
                raise InputError(f"no topic has the id {key!r}; use the ids that the run's page and forest.json show")
            return row_of[str(key)]

        def require(holds: bool, kind: str) -> None:
            if not holds:
                raise InputError(f"{kind} is not well formed; write it as in {kind} = {_FORMS[kind]}")

        lists = list | tuple | set | np.ndarray
        require(
            isinstance(merge, lists) and all(isinstance(each, list | tuple) and len(each) > 1 for each in merge),
            "merge",
        )
        require(isinstance(drop, lists), "drop")
        require(isinstance(name, Mapping) and all(isinstance(each, str) for each in name.values()), "name")
        require(isinstance(move, Mapping), "move")
        edits = cls(
            [list(map(row, group)) for group in merge],
            set(map(row, drop)),
            {row(key): " ".join(text.split()) for key, text in name.items()},
            {row(key): None if parent in (ROOT, None) else row(parent) for key, parent in move.items()},
        )
        merged = [topic for group in edits.merge for topic in group]
        others = [*merged, *edits.name, *edits.move, *edits.move.values()]
        if twice := [t for t in merged if merged.count(t) > 1] + [t for t in edits.drop if t in others]:
            raise InputError(f"topic {forest.ids[twice[0]]} is merged twice, or dropped and also used; keep one edit")
        if len(edits.drop) == len(forest):
            raise InputError("that would drop every topic; keep one")
        return edits

    def record(self, forest: TopicForest) -> dict[str, Any]:
        """As the user would write them."""
        ids = forest.ids
        return {
            "merge": [[ids[topic] for topic in group] for group in self.merge],
            "drop": sorted(ids[topic] for topic in self.drop),
            "name": {str(ids[topic]): name for topic, name in self.name.items()},
            "move": {str(ids[topic]): ROOT if parent is None else ids[parent] for topic, parent in self.move.items()},
        }


def _new_parents(forest: TopicForest, edits: Edits, heir: list[int]) -> dict[int, int | None]:
    """For each topic that stays. A merged one hangs where its first member did, or above any that it was under."""

    def above(topic: int) -> int | None:
        parent, others = forest.parents[topic], {member for member, to in enumerate(heir) if to == topic != member}
        ancestor = parent
        while ancestor is not None:
            parent, ancestor = forest.parents[ancestor] if ancestor in others else parent, forest.parents[ancestor]
        while parent in edits.drop:
            parent = forest.parents[parent]
        return parent

    chosen = {topic: above(topic) for topic in range(len(forest)) if heir[topic] == topic and topic not in edits.drop}
    chosen |= {heir[topic]: parent for topic, parent in edits.move.items()}
    return {topic: None if parent is None else heir[parent] for topic, parent in chosen.items()}


def edited(results: TopicResults, edits: Edits) -> TopicResults:
    """A dropped topic's weight is shared out over each document's other topics, or goes to a weightless parent."""
    old = results.forest
    if not (edits.merge or edits.drop or edits.move):
        renamed = copy(old)
        renamed.names = [edits.name.get(topic, name) or None for topic, name in enumerate(old.names)]
        return derive(replace(results, forest=renamed), results)
    heir = list(range(len(old)))
    for first, *others in edits.merge:
        for topic in others:
            heir[topic] = first
    parents = _new_parents(old, edits, heir)
    kept = list(walk([parents.get(topic, -1) for topic in range(len(old))]))
    if looped := sorted(parents.keys() - set(kept), key=lambda topic: topic not in edits.move):
        raise InputError(
            f"topic {old.ids[looped[0]]} would be under itself, a cycle; move it or its new parent elsewhere"
        )
    row: dict[int | None, int] = {topic: at for at, topic in enumerate(kept)}
    target = np.array([row.get(topic, -1) for topic in heir])
    joins = (target == np.arange(len(kept))[:, None]).astype(int)
    mass = joins @ (old.weights + 1e-12)
    topic_word = (joins * (old.weights + 1e-12) @ old.topic_word / mass[:, None]).astype(old.topic_word.dtype)
    if old.inherited:  # a parent has no weight until it gets a dropped child's
        for topic in walk(old.parents):
            if topic in edits.drop and (parent := old.parents[topic]) is not None:
                target[topic] = target[parent]
        mass = (target == np.arange(len(kept))[:, None]) @ (old.weights + 1e-12)
    forest = TopicForest(
        topic_word,
        old.vocabulary,
        [row.get(parents[topic]) for topic in kept],
        weights=mass / mass.sum(),
        background=old.background,
        inherited=old.inherited,
    )
    names = dict(enumerate(old.names)) | {heir[topic]: name or None for topic, name in edits.name.items()}
    forest.ids, forest.names = [old.ids[topic] for topic in kept], [names[topic] for topic in kept]
    forest.next_id = old.next_id
    sources = results.sources._replace(node_topics=np.append(target, -1)[results.sources.node_topics])
    if old.support is not None and old.edge_support is not None:
        # No chain proposed a merged topic or a moved edge.
        forest.support = np.where(joins.sum(1) > 1, 0, old.support[kept])
        forest.edge_support = np.minimum(old.edge_support[kept], forest.support) * [
            parents[t] == old.parents[t] for t in kept
        ]
    weights = Spool(
        WeightBlock(block.ids, *moved_weights(block.weights, target, forest, block.empty)) for block in results.weights
    )
    return derive(replace(results, forest=forest, sources=sources, weights=weights, adjacency=None), results)
