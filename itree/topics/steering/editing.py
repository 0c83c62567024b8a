"""Applies edits to a result."""

import logging
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from itree.data.edits import read_edits
from itree.data.spool import Spool
from itree.errors import InputError
from itree.topics.deriving import derive
from itree.topics.documents.decisions import moved_decisions
from itree.topics.documents.weights import WeightBlock
from itree.topics.forest.topic_forest import TopicForest, extended, walk
from itree.topics.inference.weighing import moved_weights
from itree.topics.result import TopicResult
from itree.topics.steering.detail import down_to_leaves, down_to_level, joined_names
from itree.topics.steering.edits import FORMS, Edits
from itree.topics.steering.grafting import padded
from itree.topics.steering.learning import learned
from itree.topics.steering.splitting import split

_log = logging.getLogger(__name__)


def with_edits_file(result: TopicResult, path: Path) -> TopicResult:
    given = read_edits(path, FORMS)
    try:
        return edited(result, Edits.checked(result, given))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def edited(before: TopicResult, edits: Edits) -> TopicResult:
    """Names and new parents come first; then merges, drops and moves; splits; levels and leaves; and last, learning."""
    result = named = _named(before, edits)
    heir = {topic: group[0] for group in edits.merge for topic in group}
    grouped = {topic: len(before.forest) + at for at, topics in enumerate(edits.group.values()) for topic in topics}
    if edits.merge or edits.drop or edits.move or grouped:
        result = _restructured(result, replace(edits, move=edits.move | grouped))
    for topic, count in edits.split.items():
        result = _split(result, before.forest.ids[heir.get(topic, topic)], count)
    if edits.levels and (groups := down_to_level(result.forest, edits.levels)):
        result = _restructured(result, Edits(groups))
    if edits.leaves:
        result = _cut_back(result, edits.leaves)
    record, changed = edits.record(named), _changed(before, result)
    _warn_of_losses(named, result)
    if edits.code:
        result, record["moved"], moved = learned(result)
        changed |= moved
        _log.info(f"{len(edits.code):,} documents were coded, and {record['moved']:,} others moved to another topic.")
    result = replace(
        result, forest=_with_childrens_words(result.forest, changed), run=result.run.after({"edit": record})
    )
    return derive(result, before, changed)


def _named(before: TopicResult, edits: Edits) -> TopicResult:
    """With the names, the new parents as yet childless, and the decisions. A nameless heir takes a member's name."""
    old, heir = before.forest, {topic: group[0] for group in edits.merge for topic in group}
    forest = _renamed(old, edits.name, edits.drafted_by)
    for topic, into in heir.items():
        if (topic in edits.name and into not in edits.name) or not forest.names[into]:
            forest.names[into] = forest.names[topic] or forest.names[into]
    if edits.group:
        lineage, levels = old.lineage() & ~np.eye(len(old), dtype=bool), old.levels()
        shared = (set(np.flatnonzero(lineage[topics].all(0)).tolist()) - edits.drop for topics in edits.group.values())
        above = [max(topics, key=levels.__getitem__, default=None) for topics in shared]
        words = np.vstack([old.topic_word, *(old.topic_word[topics].mean(0) for topics in edits.group.values())])
        forest = extended(forest, words, old.vocabulary, above, padded(old.weights, len(words)))
        forest.names[len(old) :] = edits.group
        weights = Spool(block._replace(weights=padded(block.weights, len(words))) for block in before.model_weights)
        before = replace(before, model_weights=weights)
    decisions = {row: topics for row, topics in {**before.decisions, **edits.code}.items() if topics is not None}
    return replace(before, forest=forest, decisions=decisions)


def _cut_back(result: TopicResult, leaves: int) -> TopicResult:
    if (count := int((result.forest.lineage().sum(0) == 1).sum())) < leaves:
        _log.warning(f"The forest has only {count} leaves, and they all stay; split gives a topic more.")
    if leaves < (roots := result.forest.parents.count(None)):
        _log.warning(f"The forest has {roots} trees, so for {leaves} leaves some are joined that may be unrelated.")
    if not (groups := down_to_leaves(result.forest, leaves)):
        return result
    return _restructured(
        replace(result, forest=_renamed(result.forest, joined_names(result.forest, groups), None)), Edits(groups)
    )


def _with_childrens_words(forest: TopicForest, changed: set[int]) -> TopicForest:
    """A parent that has no documents of its own takes the words of those under it, if they have changed."""
    below = forest.lineage().T * forest.weights
    parents = [
        row for row, key in enumerate(forest.ids) if key in changed and not forest.weights[row] and below[row].any()
    ]
    if not parents:
        return forest
    words = forest.topic_word.copy()
    words[parents] = below[parents] @ words / below[parents].sum(1, keepdims=True)
    return forest.with_words(words)


def _warn_of_losses(before: TopicResult, after: TopicResult) -> None:
    if names := [name for name in before.forest.names if name and name not in after.forest.names]:
        _log.warning(f"These names went with topics that were merged or dropped: {', '.join(names)}.")
    if after.model_weights is before.model_weights:
        return
    placed = [sum(int((~block.empty).sum()) for block in each.weights) for each in (before, after)]
    if lost := placed[0] - placed[1]:
        _log.warning(f"{lost:,} documents had only dropped topics, and are now in none.")
    if codes := sum(len(own) - len(after.decisions[row]) for row, own in before.decisions.items()):
        _log.warning(
            f"{codes:,} of your codes were of topics that were dropped, or merged with another of the document's."
        )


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
        # No chain judged a merged topic or a moved edge.
        forest.support = np.where(joins.sum(1) > 1, np.nan, old.support[kept])
        is_moved = [parents[t] != old.parents[t] for t in kept]
        forest.edge_support = np.where(is_moved, np.nan, np.minimum(old.edge_support[kept], forest.support))
    weights = Spool(
        WeightBlock(ids, *moved_weights(own, target, forest, reasons), cuts)
        for ids, reasons, own, cuts in result.model_weights
    )
    coding = result.coding.moved(target) if result.coding else None
    return replace(
        result,
        forest=forest,
        sources=sources,
        model_weights=weights,
        adjacency=None,
        coding=coding,
        decisions=moved_decisions(result.decisions, target),
    )
