"""Scores and matches topic forests. Scores read only word distributions and parents, so all engines fare alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from itree.comparison.entries import Entry
from itree.data.corpus import Corpus
from itree.data.documents import is_empty
from itree.data.text import count_words
from itree.data.tokenizer import Tokenizer, Vocabulary
from itree.errors import InputError
from itree.labels import members
from itree.metrics.labels import label_scores
from itree.metrics.matching import Matching, match_topics, shared_ancestry
from itree.metrics.perplexity import fit_weights
from itree.report.pages import shown
from itree.topics.documents.blocks import OPENING_LENGTH, DocumentBlock
from itree.topics.forest.scores import forest_scores
from itree.topics.forest.topic_forest import TopicForest

_WORDS_DRAWN = 6
_NEARLY_ALL, _LEAST_SHOWN = 0.8, 0.05  # shares of a topic's documents
_OVERLAP = 0.25  # above which shared documents are no accident


class ForestJudge:
    def __init__(self, entries: list[Entry], reference: Corpus) -> None:
        vocabularies = [set(entry.result.vocabulary) for entry in entries]
        shared = set.intersection(*vocabularies)
        # Another tool's forest does not say how its words were found.
        first = next((entry for entry in entries if entry.result.vocabulary.tokenizer != Tokenizer()), entries[0])
        words = [word for word in entries[0].result.vocabulary if word in shared]
        self._words = Vocabulary(words, first.result.vocabulary.tokenizer)
        if len(shared) < 2:
            raise InputError("the runs share fewer than two words; compare runs on one corpus, with one tokenisation")
        self.warnings = []
        self.reference = f"{len(reference):,} documents of {reference.source}"
        self._by_words: dict[str, np.ndarray] = {}
        self._entries = {entry.name: entry for entry in entries}
        self._shown = {entry.name: entry.result for entry in entries}
        self._forests = {entry.name: self._restricted(entry.result) for entry in entries}
        self._counts, self._reference = count_words(reference, self._words), reference
        block = DocumentBlock(reference.ids, {}, reference.texts, self._counts)
        seen = {block.opening(at, self._words)[:OPENING_LENGTH] for at in range(len(reference))}
        if trained := [e.name for e in entries if len(e.openings & seen) > _OVERLAP * min(len(e.openings), len(seen))]:
            self.warnings.append(
                f"The reference has documents that a run was trained on, which flatters the scores of "
                f"{', '.join(trained)}. Give documents that no run has seen."
            )
        if len(shared) < max(map(len, vocabularies)):
            shares = [
                f"{len(shared) / len(words):.0%} of those of {entry.name}"
                for entry, words in zip(entries, vocabularies, strict=True)
            ]
            self.warnings.append(
                f"The vocabularies differ. All scores are over the {len(shared):,} shared words: {', '.join(shares)}."
            )
            self._reference = Corpus(reference.ids, None, self._counts, self._words, reference.labels, reference.source)

    def _restricted(self, forest: TopicForest) -> TopicForest:
        if forest.vocabulary == self._words and forest.vocabulary.tokenizer == self._words.tokenizer:
            return forest
        column = {word: index for index, word in enumerate(forest.vocabulary)}
        rows = forest.distributions()[:, [column[word] for word in self._words]] + 1e-12
        rows /= rows.sum(1, keepdims=True)
        background = None if forest.background is None else rows[-1]
        return TopicForest(
            rows[: len(forest)],
            self._words,
            forest.parents,
            weights=forest.weights,
            background=background,
            inherited=forest.inherited,
        )

    def scores(self, name: str) -> dict[str, Any]:
        forest, labels = self._forests[name], self._reference.labels
        scores = forest_scores(forest, self._reference)
        scores |= {f"specialisation_{n}": value for n, value in enumerate(scores.pop("specialisation_by_level"), 1)}
        shown = self._shown[name]
        scores |= {"leaves": int((shown.lineage().sum(0) == 1).sum()), "roots": shown.parents.count(None)}
        scores |= {"doubt": self._entries[name].doubt}
        for kind, values in (("support", shown.support), ("edge_support", shown.edge_support)):
            scores[kind] = None if values is None or np.isnan(values).all() else float(np.nanmean(values))
        rows = np.flatnonzero(~is_empty(self._counts) & np.array(labels or [""], bool))
        if labels and len({labels[row] for row in rows}) > 1:
            scores |= label_scores(forest.lineage(), self._placed(name)[rows], [labels[row] for row in rows])
        return scores

    def _placed(self, name: str) -> np.ndarray:
        """Each reference document's heaviest topic, by its words alone."""
        if name not in self._by_words:
            forest, main = self._forests[name], np.empty(self._counts.shape[0], int)
            for block, weights in fit_weights(forest.distributions(), self._counts):
                main[block] = weights[:, : len(forest)].argmax(1)
            self._by_words[name] = np.where(is_empty(self._counts), -1, main)
        return self._by_words[name]

    def _main_topics(self, *names: str) -> np.ndarray:
        """A row for each of two runs: of their own documents if those are the same, and else of the reference."""
        first, second = map(self._entries.__getitem__, names)
        are_same = first.documents == second.documents
        both = np.array([self._entries[name].main_topics if are_same else self._placed(name) for name in names])
        return both[:, (both >= 0).all(0)]

    def match(self, first: str, second: str) -> tuple[Matching, dict[str, Any]]:
        a, b = self._forests[first], self._forests[second]
        matching = match_topics(a.topic_word, b.topic_word)
        # One run may divide what the other joins, so a topic also counts as like a whole subtree.
        whole = [forest.subtree_words() for forest in (a, b)]
        likeness = [
            matching.table,
            match_topics(whole[0], b.topic_word).table,
            match_topics(a.topic_word, whole[1]).table,
        ]
        matching = matching._replace(table=np.max(likeness, 0))

        main, shown = self._main_topics(first, second), (self._shown[first], self._shown[second])
        roots = [
            (each.lineage() & np.equal(each.levels(), 1)).argmax(1)[own] for each, own in zip(shown, main, strict=True)
        ]
        return matching, {
            "shared_ancestry": shared_ancestry(a.lineage(), b.lineage(), matching),
            "leaf_agreement": float(adjusted_mutual_info_score(*main)),
            "root_agreement": float(adjusted_mutual_info_score(*roots)),
            "unmatched_first": _unmatched(shown, main, matching.first),
            "unmatched_second": _unmatched(shown[::-1], main[::-1], matching.second),
        }

    def ranking(self) -> list[dict[str, Any]]:
        return []

    def items(self, name: str) -> list[dict[str, Any]]:
        """The id, parent and words of each topic, in the order that a matching counts them."""
        forest = self._shown[name]
        return [
            {
                "id": forest.ids[topic],
                "parent": parent,
                "words": [
                    shown(word)
                    for word in (*filter(None, [forest.names[topic]]), *forest.summary(topic)[:_WORDS_DRAWN])
                ],
            }
            for topic, parent in enumerate(forest.parents)
        ]


def _unmatched(forests: Sequence[TopicForest], main: np.ndarray, matched: np.ndarray) -> list[dict[str, Any]]:
    """Each topic of the first forest that has no match, with the topics of the second that its documents went to."""
    (own, other), found = forests, []
    shared = (
        own.lineage().T @ (members(main[0], len(own)) @ members(main[1], len(other)).T).toarray()
    ) @ other.lineage()
    sizes = np.bincount(main[0], minlength=len(own)) @ own.lineage()
    for topic in np.setdiff1d(np.arange(len(own)), matched):
        shares = shared[topic] / max(sizes[topic], 1)
        # The lowest subtree that has nearly all of them, or its parts.
        lowest = max(np.flatnonzero(shares >= _NEARLY_ALL).tolist(), key=other.levels().__getitem__, default=None)
        parts = [row for row, parent in enumerate(other.parents) if parent == lowest and shares[row] >= _LEAST_SHOWN]
        rows = sorted(parts or ([] if lowest is None else [lowest]), key=lambda row: -shares[row])
        went = [[other.ids[row], round(float(shares[row]), 3)] for row in rows]
        found.append({"id": own.ids[topic], "documents": int(sizes[topic]), "went": went})
    return found
