"""A finished topic run as its readers see it, whichever engine made it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.cooccurrence import presence
from itree.data.corpus import Corpus
from itree.data.files import write_csv, write_json
from itree.metrics.coherence import TOP_SIZES, topic_coherence
from itree.store.files import DOC_PATHS, DOC_TOPICS, EVIDENCE, reading_run_file, result_file
from itree.topics.doc_topics import read_doc_topics, write_doc_topics
from itree.topics.forest import TopicForest, walk

EXAMPLES, EXCERPT_LENGTH = 4, 280
PATH_COLUMNS = ["doc", "empty", "topic", "weight", "path", "words"]
_SHORT = 10  # words; a shorter document is a poor example, however pure


@dataclass
class TopicResults:
    forest: TopicForest
    ids: list[str]
    empty: np.ndarray
    weights: np.ndarray  # (documents, topics)
    evidence: list[dict[str, Any]]  # for each topic, what only the training documents can tell

    @classmethod
    def gather(
        cls, forest: TopicForest, corpus: Corpus, counts: Any, empty: np.ndarray, weights: np.ndarray
    ) -> "TopicResults":
        def excerpt(document: int) -> str:
            if corpus.texts is not None:
                text = " ".join(corpus.texts[document][: 4 * EXCERPT_LENGTH].split())
                return text[:EXCERPT_LENGTH] + "…" * (len(text) > EXCERPT_LENGTH)
            row = counts[[document]]
            return " ".join(forest.vocabulary[word] for word in row.indices[np.argsort(-row.data, kind="stable")[:25]])

        def evidence(topic: int) -> dict[str, Any]:
            ranked = np.argsort(-weights[:, topic] * lengths / (lengths + _SHORT), kind="stable")[: 5 * EXAMPLES]
            distinct = {excerpt(each): each for each in ranked[::-1] if not empty[each]}
            examples = [
                {"doc": corpus.ids[each], "weight": round(float(weights[each, topic]), 3), "text": excerpt(each)}
                for each in ranked
                if each in distinct.values()
            ]
            top = np.argsort(-forest.topic_word[topic], kind="stable")[: max(TOP_SIZES)]
            return {"npmi": topic_coherence(present, top), "documents": examples[:EXAMPLES]}

        present, lengths = presence(counts), counts.sum(1)
        return cls(forest, corpus.ids, empty, weights.round(7), [evidence(topic) for topic in range(len(forest))])

    @classmethod
    def load(cls, folder: Path) -> "TopicResults":
        with reading_run_file(result_file(folder, EVIDENCE)) as path:
            return cls(TopicForest.load(folder), *read_doc_topics(folder), json.loads(path.read_bytes())["topics"])

    def save(self, folder: Path) -> None:
        self.forest._write(folder)
        write_doc_topics(folder / DOC_TOPICS, self.ids, self.empty, self.weights)
        write_csv(folder / DOC_PATHS, PATH_COLUMNS, self.path_rows())
        write_json(folder / EVIDENCE, {"topics": self.evidence})

    def main_topics(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each document's main path ends, and the weight on that path.

        The path starts at the heaviest tree, and goes on to the heaviest subtree while that outweighs the topic itself.
        """
        lineage, parents = self.forest.lineage(), self.forest.parents
        below, topic = self.weights @ lineage, np.full(len(self.ids), -1)
        for parent in [None, *walk(parents)]:
            children = np.flatnonzero([each == parent for each in parents])
            if len(children):
                here = np.flatnonzero(topic == (-1 if parent is None else parent))
                best = children[below[np.ix_(here, children)].argmax(1)]
                goes_on = below[here, best] > (-1 if parent is None else self.weights[here, parent])
                topic[here[goes_on]] = best[goes_on]
        return topic, (self.weights * lineage[topic]).sum(1)

    def path_rows(self) -> list[list[Any]]:
        """A row of `PATH_COLUMNS` for each document. An empty one has no path."""
        levels, names = self.forest.levels(), [" ".join(self.forest.top_words(t, 3)) for t in range(len(self.forest))]
        paths = [sorted(np.flatnonzero(row), key=levels.__getitem__) for row in self.forest.lineage()]
        shown = [(" > ".join(map(str, path)), " > ".join(names[topic] for topic in path)) for path in paths]
        return [
            [key, 1, None, None, None, None] if empty else [key, 0, int(topic), round(float(weight), 4), *shown[topic]]
            for key, empty, topic, weight in zip(self.ids, self.empty, *self.main_topics(), strict=True)
        ]
