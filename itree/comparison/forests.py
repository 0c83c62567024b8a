"""Scores and matches topic forests. Only their word distributions and parents are read, so all engines fare alike."""

from typing import Any

import numpy as np

from itree.comparison.entries import Entry
from itree.data.corpus import Corpus
from itree.data.documents import is_empty
from itree.data.text import count_words
from itree.data.tokenizer import Tokenizer, Vocabulary
from itree.errors import InputError
from itree.metrics.labels import label_scores
from itree.metrics.matching import Matching, match_topics, shared_ancestry
from itree.metrics.perplexity import fit_weights
from itree.report.pages import shown
from itree.topics.documents import OPENING_LENGTH, DocumentBlock
from itree.topics.forest import TopicForest
from itree.topics.scores import forest_scores

_WORDS_DRAWN = 6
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
                f"{len(shared) / len(words):.0%} of {entry.name}'s"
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
        rows = np.flatnonzero(~is_empty(self._counts) & np.array(labels or [""], bool))
        if labels and len({labels[row] for row in rows}) > 1:
            main = np.empty(len(rows), int)
            for block, weights in fit_weights(forest.distributions(), self._counts[rows]):
                main[block] = weights[:, : len(forest)].argmax(1)
            scores |= label_scores(forest.lineage(), main, [labels[row] for row in rows])
        return scores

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
        return matching, {"shared_ancestry": shared_ancestry(a.lineage(), b.lineage(), matching)}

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
