"""Names, merges, drops, moves and splits topics."""

import logging
import tomllib
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.files import read_lines
from itree.data.spool import Spool
from itree.errors import InputError, check_choice, check_number
from itree.topics.documents.weights import WeightBlock
from itree.topics.forest.topic_forest import TopicForest, walk
from itree.topics.inference.weighing import moved_weights
from itree.topics.result import TopicResult, derive
from itree.topics.steering.detail import down_to_leaves, down_to_level, joined_names
from itree.topics.steering.splitting import MOST_CHILDREN, split

ROOT, AUTO = "root", "auto"
_FORMS = {
    "merge": "[[4, 5]]",
    "drop": "[9]",
    "name": '{ 4 = "Rugby" }',
    "move": '{ 12 = 3, 7 = "root" }',
    "split": '{ 4 = 3, 9 = "auto" }',
    "levels": "2",
    "leaves": "30",
    "drafted_by": '"MODEL"',
}
_log = logging.getLogger(__name__)


def with_edits_file(result: TopicResult, path: Path) -> TopicResult:
    try:
        edits = tomllib.loads("\n".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML ({error}); correct it") from None
    if not edits:
        raise InputError(f"{path}: no edits; write them as in name = {_FORMS['name']}")
    for key in edits:
        check_choice(f"{path}: a key", key, _FORMS)
    try:
        return edited(result, Edits.checked(result.forest, edits))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@dataclass(frozen=True)
class Edits:
    """By row of the forest that they apply to."""

    merge: list[list[int]]
    drop: set[int] = field(default_factory=set)
    name: dict[int, str] = field(default_factory=dict)
    move: dict[int, int | None] = field(default_factory=dict)
    split: dict[int, int | None] = field(default_factory=dict)
    levels: int | None = None
    leaves: int | None = None
    drafted_by: str | None = None  # the model that wrote the names

    @classmethod
    def checked(cls, forest: TopicForest, given: Mapping[str, Any]) -> "Edits":
        """From what a user gave, by id."""
        merge, drop = given.get("merge", []), given.get("drop", [])
        tables: list[Any] = [{} if given.get(kind) is None else given[kind] for kind in ("name", "move", "split")]
        name, move, split = tables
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
        require(isinstance(split, Mapping), "split")
        require(isinstance(given.get("drafted_by"), str | None), "drafted_by")
        for key, count in split.items():
            check_number(f"the split of topic {key}", None if count == AUTO else count, 2, MOST_CHILDREN, whole=True)
        for kind in ("levels", "leaves"):
            check_number(kind, given.get(kind), 1, whole=True)
        edits = cls(
            [list(map(row, group)) for group in merge],
            set(map(row, drop)),
            {row(key): " ".join(text.split()) for key, text in name.items()},
            {row(key): None if parent in (ROOT, None) else row(parent) for key, parent in move.items()},
            {row(key): None if count in (AUTO, None) else int(count) for key, count in split.items()},
            int(given["levels"]) if given.get("levels") else None,
            int(given["leaves"]) if given.get("leaves") else None,
            given.get("drafted_by"),
        )
        merged = [topic for group in edits.merge for topic in group]
        others = [*merged, *edits.name, *edits.move, *edits.move.values(), *edits.split]
        if twice := [t for t in merged if merged.count(t) > 1] + [t for t in edits.drop if t in others]:
            raise InputError(f"topic {forest.ids[twice[0]]} is merged twice, or dropped and also used; keep one edit")
        if len(edits.drop) == len(forest):
            raise InputError("that would drop every topic; keep one")
        return edits

    def record(self, forest: TopicForest) -> dict[str, Any]:
        """As the user would write them."""
        ids = forest.ids
        record = {
            "merge": [[ids[topic] for topic in group] for group in self.merge],
            "drop": sorted(ids[topic] for topic in self.drop),
            "name": {str(ids[topic]): name for topic, name in self.name.items()},
            "move": {str(ids[topic]): ROOT if parent is None else ids[parent] for topic, parent in self.move.items()},
            "split": {str(ids[topic]): count or AUTO for topic, count in self.split.items()},
        }
        others = {"levels": self.levels, "leaves": self.leaves, "drafted_by": self.drafted_by}
        return record | {kind: value for kind, value in others.items() if value}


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


def edited(before: TopicResult, edits: Edits) -> TopicResult:
    """Names come first; then merges, drops and moves; then splits; then levels and leaves."""
    heir = {topic: group[0] for group in edits.merge for topic in group}
    result = replace(
        before,
        forest=_renamed(before.forest, {heir.get(t, t): name for t, name in edits.name.items()}, edits.drafted_by),
    )
    if edits.merge or edits.drop or edits.move:
        result = _restructured(result, edits)
    for topic, count in edits.split.items():
        result = _split(result, before.forest.ids[heir.get(topic, topic)], count)
    if edits.levels and (groups := down_to_level(result.forest, edits.levels)):
        result = _restructured(result, Edits(groups))
    if edits.leaves:
        if (leaves := int((result.forest.lineage().sum(0) == 1).sum())) < edits.leaves:
            _log.warning(f"The forest has only {leaves} leaves, and they all stay; split gives a topic more.")
        if groups := down_to_leaves(result.forest, edits.leaves):
            forest = _renamed(result.forest, joined_names(result.forest, groups), None)
            result = _restructured(replace(result, forest=forest), Edits(groups))
    return derive(
        replace(result, run=result.run.after({"edit": edits.record(before.forest)})), before, _changed(before, result)
    )


def _changed(before: TopicResult, after: TopicResult) -> set[int]:
    """The ids of the topics whose subtrees have gained or lost any of the earlier result's entries."""
    entries = len(before.sources.nodes)

    def subtrees(result: TopicResult) -> dict[int, bytes]:
        lineage = np.vstack([result.forest.lineage(), np.zeros(len(result.forest), bool)])
        is_below = lineage[result.sources.node_topics[:entries]] & has_weight[:, None]
        return {key: column.tobytes() for key, column in zip(result.forest.ids, is_below.T, strict=True)}

    has_weight = np.append(before.forest.weights, 0)[before.sources.node_topics] > 0
    return {key for key, _ in subtrees(after).items() - subtrees(before).items()}


def _renamed(old: TopicForest, names: dict[int, str], drafted_by: str | None) -> TopicForest:
    if drafted_by:
        own = [topic for topic in names if old.names[topic] and old.ids[topic] not in old.drafted_by]
        if own:
            _log.warning(
                f"A draft replaces no name of yours, so these stay: {', '.join(str(old.names[t]) for t in own)}."
            )
        names = {topic: name for topic, name in names.items() if topic not in own}
    forest, ids = copy(old), {old.ids[topic]: name for topic, name in names.items()}
    forest.names = [names.get(topic, name) or None for topic, name in enumerate(old.names)]
    forest.drafted_by = {key: model for key, model in old.drafted_by.items() if key not in ids}
    forest.drafted_by |= {key: drafted_by for key, name in ids.items() if name and drafted_by}
    return forest


def _split(result: TopicResult, key: int, count: int | None) -> TopicResult:
    """The new children take the place of any that the topic has."""
    forest, whole = result.forest, result
    if key not in forest.ids:
        raise InputError(f"topic {key} and a topic above it are both split; split one of them")
    topic = forest.ids.index(key)
    if below := [each for each in np.flatnonzero(forest.lineage()[:, topic]).tolist() if each != topic]:
        if any(forest.names[each] for each in below):
            raise InputError(f"a split of topic {key} would replace its named children; split one of those instead")
        whole = _restructured(result, Edits([[topic, *below]]))
    divided = split(whole, whole.forest.ids.index(key), count)
    if divided is whole:
        return result
    return _restructured(divided, Edits([]))


def _restructured(result: TopicResult, edits: Edits) -> TopicResult:
    """A dropped topic's weight is shared out over each document's other topics, or goes to a weightless parent."""
    old = result.forest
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
    # A topic that is merged with its parent takes along the words that it had from there.
    joins_parent = [parent is not None and heir[parent] == heir[topic] for topic, parent in enumerate(old.parents)]
    words = np.where(np.array(joins_parent)[:, None], old.with_inherited_words(), old.topic_word)
    topic_word = (joins * (old.weights + 1e-12) @ words / mass[:, None]).astype(old.topic_word.dtype)
    if old.inherited:  # a parent has no weight until it gets a dropped child's
        for topic in walk(old.parents):
            if topic in edits.drop and (parent := old.parents[topic]) is not None:
                target[topic] = target[parent]
    mass = (target == np.arange(len(kept))[:, None]) @ old.weights
    if not mass.any():
        raise InputError("that would leave only empty topics; keep one that has documents")
    forest = TopicForest(
        topic_word,
        old.vocabulary,
        [row.get(parents[topic]) for topic in kept],
        weights=mass / mass.sum(),
        background=old.background,
        inherited=old.inherited,
    )
    forest.ids, forest.names = [old.ids[topic] for topic in kept], [old.names[topic] for topic in kept]
    forest.next_id = old.next_id
    forest.drafted_by = {key: model for key, model in old.drafted_by.items() if key in forest.ids}
    sources = result.sources._replace(node_topics=np.append(target, -1)[result.sources.node_topics])
    if old.support is not None and old.edge_support is not None:
        # No chain proposed a merged topic or a moved edge.
        forest.support = np.where(joins.sum(1) > 1, 0, old.support[kept])
        forest.edge_support = np.minimum(old.edge_support[kept], forest.support) * [
            parents[t] == old.parents[t] for t in kept
        ]
    weights = Spool(
        WeightBlock(ids, *moved_weights(own, target, forest, reasons), cuts)
        for ids, reasons, own, cuts in result.passage_weights
    )
    coding = result.coding.moved(target) if result.coding else None
    return replace(result, forest=forest, sources=sources, passage_weights=weights, adjacency=None, coding=coding)
