"""`TopicForest`: what every topic engine returns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from itree.data.corpus import Corpus, as_words
from itree.data.files import PathLike, write_json
from itree.data.text import count_words
from itree.data.tokenizer import Tokenizer
from itree.errors import InputError, printable
from itree.store.files import (
    FOREST,
    FOREST_ARRAYS,
    MANIFEST,
    from_json_array,
    json_array,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import read_manifest

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1
STORED_WORDS, SUMMARY_WORDS = 15, 10
_SOURCE_ARRAYS = ("nodes", "node_topics", "node_parts", "part_words")


class Sources(NamedTuple):
    """Where a forest's weights come from: each of the engine's nodes that counts, and the model that it is in."""

    nodes: np.ndarray
    topics: np.ndarray  # the row that a node's weight goes to, or −1
    parts: np.ndarray  # 0 for the model that was trained first, and then one for each update
    words: np.ndarray  # how many of the vocabulary's first words each part knows

    @classmethod
    def of(cls, nodes: np.ndarray, words: int) -> Self:
        return cls(nodes, np.arange(len(nodes)), np.zeros(len(nodes), int), np.array([words]))


class TopicForest:
    """Topics, each with at most one parent. Arrays and methods go by a topic's row in `topic_word`.

    `ids` has the id that each row is shown with. It is the row, until the run is edited. `names` has those given.

    `topic_word` has a word distribution a row, over `vocabulary`. `parents` has a row or None for each topic.
    `weights` are the topics' shares of the corpus, equal if not given. `background` is one more word distribution,
    outside the forest. After several chains, `support` and `edge_support` have the share of them that found each
    topic, and its edge to its parent; otherwise they are None.
    """

    def __init__(
        self,
        topic_word: np.ndarray,
        vocabulary: Sequence[str],
        parents: Sequence[int | None],
        *,
        weights: np.ndarray | None = None,
        background: np.ndarray | None = None,
    ) -> None:
        self.topic_word = np.asarray(topic_word)
        self.vocabulary = as_words(vocabulary)
        self.parents = [None if parent is None or np.isnan(parent) else int(parent) for parent in parents]
        if not self.parents or self.topic_word.shape != (len(self.parents), len(self.vocabulary)):
            raise InputError("topic_word needs a row for each entry of parents and a column for each word")
        if not (self.topic_word >= 0).all() or not np.allclose(self.topic_word.sum(1), 1, atol=1e-3):
            raise InputError("the rows of topic_word are not distributions; divide each by its sum")
        self.weights = np.full(len(self), 1 / len(self)) if weights is None else np.asarray(weights)
        self.background = None if background is None else np.asarray(background)
        self.support: np.ndarray | None = None
        self.edge_support: np.ndarray | None = None
        self._summaries: list[list[str]] | None = None
        self._adjacency: np.ndarray | None = None  # nFNTM's C
        self.ids, self.names = list(range(len(self))), list[str | None]([None] * len(self))
        self._next_id = len(self)  # an id is never used again
        self._sources = Sources.of(np.zeros(0, int), len(self.vocabulary))
        self._holders: np.ndarray | None = None  # what the summaries are made from
        self._tokenizer = Tokenizer()
        if len(set(self.vocabulary)) < len(self.vocabulary) or self.weights.shape != (len(self),):
            raise InputError("give a vocabulary with no repeats, and a weight for each topic or none")
        if len(list(walk(self.parents))) != len(self):
            raise InputError("parents holds a cycle or an unknown id; give each topic another's row, or None")

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return f"<TopicForest of {len(self)} topics, {self.parents.count(None)} of them roots>"

    def __str__(self) -> str:
        """The forest drawn with a line a topic. A parent's line has the share and the summary of its whole subtree."""
        last_child = {parent: topic for topic, parent in enumerate(self.parents)}
        indent: dict[int, str] = {}
        lines, totals = [], self.subtree_weights()
        for topic in walk(self.parents):
            parent = self.parents[topic]
            branch, below = ("└─ ", "   ") if last_child[parent] == topic else ("├─ ", "│  ")
            start, indent[topic] = ("", "") if parent is None else (indent[parent] + branch, indent[parent] + below)
            words = self.summary(topic)[:8] if topic in last_child else self.top_words(topic, 8)
            name = f"{self.names[topic]}: " if self.names[topic] else ""
            lines.append(printable(f"{start}[{self.ids[topic]}] {totals[topic]:.1%}  {name}{self._spelled(words)}"))
            if found := self._support_of(topic):
                lines[-1] += "  (support {support:.0%}, edge {edge_support:.0%})".format(**found)
        return "\n".join(lines)

    @staticmethod
    def _spelled(words: Sequence[str]) -> str:
        return (", " if any(" " in word for word in words) else " ").join(words)

    def _label(self, topic: int, words: int) -> str:
        return self.names[topic] or self._spelled(self.top_words(topic, words))

    def _heading(self, topic: int, words: int) -> str:
        """A label for its whole subtree."""
        return self.names[topic] or self._spelled(self.summary(topic)[:words])

    def _part(self, part: int) -> tuple[np.ndarray, int]:
        return self._sources.nodes[self._sources.parts == part], int(self._sources.words[part])

    def table(self) -> "DataFrame":
        """A row for each topic, indexed by its id. `parent` is an id too."""
        import pandas

        rows, unknown = range(len(self)), np.full(len(self), np.nan)
        columns = {
            "name": self.names,
            "parent": pandas.array([None if parent is None else self.ids[parent] for parent in self.parents], "Int64"),
            "level": self.levels(),
            "share": self.weights,
            "subtree_share": self.subtree_weights(),
            "words": [self._spelled(self.top_words(topic)) for topic in rows],
            "summary": [self._spelled(self.summary(topic)) for topic in rows],
            "support": unknown if self.support is None else self.support,
            "edge_support": unknown if self.edge_support is None else self.edge_support,
        }
        return pandas.DataFrame(columns, pandas.Index(self.ids, name="topic"))

    def find(self, query: str, count: int = 5) -> "DataFrame":
        """The rows of `table` for the topics that best fit some words, or that are named so, the best first.

        `score` is the geometric mean of the words' probabilities in the topic, or 1 for a name. There are no rows if
        the forest knows none of the words.
        """
        words = count_words(Corpus([""], [query]), self.vocabulary, self._tokenizer).indices
        scores = np.exp(np.log(self.topic_word[:, words] + 1e-6).mean(1)) if len(words) else np.zeros(len(self))
        scores[
            [bool(name and query.strip() and query.strip().casefold() in name.casefold()) for name in self.names]
        ] = 1
        return self.table().assign(score=scores)[scores > 0].nlargest(count, "score")

    def _support_of(self, topic: int) -> dict[str, float]:
        if self.support is None or self.edge_support is None:
            return {}
        return {"support": float(self.support[topic]), "edge_support": float(self.edge_support[topic])}

    def top_words(self, topic: int, count: int = 10) -> list[str]:
        return [self.vocabulary[word] for word in np.argsort(-self.topic_word[topic], kind="stable")[:count]]

    def summary(self, topic: int) -> list[str]:
        """Words for the topic's whole subtree. A forest that came with no documents gives the subtree's top words."""
        if self._summaries:
            return list(self._summaries[topic])
        words = self._subtree_words(topic)
        return [self.vocabulary[word] for word in np.argsort(-words, kind="stable")[:SUMMARY_WORDS]]

    def _subtree_words(self, topics: int | slice = slice(None)) -> np.ndarray:
        """Each word's weight in the subtree of one topic, or a row for each topic."""
        return (self.lineage().T[topics] * (self.weights + 1e-12)) @ self.topic_word

    def subtree_weights(self) -> np.ndarray:
        """Each topic's share of the corpus, with those of the topics under it."""
        return self.weights @ self.lineage()

    def levels(self) -> list[int]:
        """Each topic's depth; a root's is 1."""
        levels = [1] * len(self)
        for topic in walk(self.parents):
            if (parent := self.parents[topic]) is not None:
                levels[topic] = levels[parent] + 1
        return levels

    def _distributions(self) -> np.ndarray:
        """The topics, and then any background."""
        return self.topic_word if self.background is None else np.vstack([self.topic_word, self.background])

    def lineage(self) -> np.ndarray:
        """Row k is true at topic k and at its ancestors."""
        lineage = np.eye(len(self), dtype=bool)
        for topic in walk(self.parents):
            if (parent := self.parents[topic]) is not None:
                lineage[topic] |= lineage[parent]
        return lineage

    def save(self, folder: PathLike) -> None:
        """Write forest.json and forest.npz, into a folder that is no run."""
        if (Path(folder) / MANIFEST).exists():
            raise InputError(f"{folder}: a run, whose own forest this would replace; choose another folder")
        self._write(folder)

    def _write(self, folder: PathLike) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        arrays = {"topic_word": self.topic_word, "vocabulary": np.array(self.vocabulary), "background": self.background}
        arrays |= {
            "adjacency": self._adjacency,
            "holders": self._holders,
            "tokenizer": json_array(asdict(self._tokenizer)),
        }
        arrays |= dict(zip(_SOURCE_ARRAYS, self._sources, strict=True))
        write_arrays(Path(folder) / FOREST_ARRAYS, {name: array for name, array in arrays.items() if array is not None})
        topics = [
            {
                "id": self.ids[topic],
                **({"name": self.names[topic]} if self.names[topic] else {}),
                "parent": None if parent is None else self.ids[parent],
                "weight": float(weight),
                "words": self.top_words(topic, STORED_WORDS),
                "summary": self.summary(topic),
                **self._support_of(topic),
            }
            for topic, (parent, weight) in enumerate(zip(self.parents, self.weights, strict=True))
        ]
        write_json(Path(folder) / FOREST, {"format": FORMAT, "next_id": self._next_id, "topics": topics})

    @classmethod
    def load(cls, folder: PathLike) -> "TopicForest":
        with reading_run_file(result_file(Path(folder), FOREST)) as path:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(f"{path}: format {stored['format']} is newer than {FORMAT}; upgrade infinite-tree")
            row = {None: None} | {topic["id"]: index for index, topic in enumerate(stored["topics"])}
            parents = [row[topic["parent"]] for topic in stored["topics"]]
            weights = np.array([topic["weight"] for topic in stored["topics"]])
            summaries = [topic["summary"] for topic in stored["topics"] if "summary" in topic]
            found = [(topic["support"], topic["edge_support"]) for topic in stored["topics"] if "support" in topic]
        with reading_run_file(result_file(Path(folder), FOREST_ARRAYS)) as path:
            arrays = read_arrays(path)
            words = arrays["vocabulary"].tolist()
            forest = cls(arrays["topic_word"], words, parents, weights=weights, background=arrays.get("background"))
            forest._adjacency, forest._holders = arrays.get("adjacency"), arrays.get("holders")
            if "tokenizer" in arrays:  # format 1 has neither
                rules: dict[str, Any] = from_json_array(arrays["tokenizer"])
                frozen: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in rules.items()}
                forest._tokenizer = Tokenizer(**frozen)
                forest._sources = Sources(*(arrays[name] for name in _SOURCE_ARRAYS))
            elif (Path(folder) / MANIFEST).exists():
                forest._tokenizer = Tokenizer(tokenized=read_manifest(Path(folder))["settings"]["tokenized"])
        forest.ids, forest.names = (
            [topic["id"] for topic in stored["topics"]],
            [topic.get("name") for topic in stored["topics"]],
        )
        forest._next_id = stored.get("next_id", len(forest))
        forest._summaries = summaries if len(summaries) == len(forest) else None
        if len(found) == len(forest):
            forest.support, forest.edge_support = np.array(found, float).T
        return forest


def walk(parents: Sequence[int | None], order: Sequence[int] | None = None) -> Iterator[int]:
    """The topics that have a root, each before its children. Siblings come in `order`, or else by id."""
    children: dict[int | None, list[int]] = {}
    for topic in range(len(parents)) if order is None else order:
        children.setdefault(parents[topic], []).append(topic)
    waiting = children.get(None, [])[::-1]
    while waiting:
        topic = waiting.pop()
        yield topic
        waiting += children.get(topic, [])[::-1]


def arrange(parents: Sequence[int | None], mass: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, list[int | None]]:
    """Number the `kept` nodes as topics, depth first and heaviest subtree first. Returns their nodes and parents.

    A topic whose parent is not kept hangs on its nearest kept ancestor.
    """
    place: dict[int | None, int | None] = {node: index for index, node in enumerate(kept.tolist())}
    place[None] = None
    for node in walk(parents):
        place.setdefault(node, place[parents[node]])
    above, below = [place[parents[node]] for node in kept], mass[kept].astype(float)
    for topic in reversed(list(walk(above))):
        if (parent := above[topic]) is not None:
            below[parent] += below[topic]
    order = list(walk(above, np.argsort(-below, kind="stable").tolist()))
    number: dict[int | None, int] = {topic: index for index, topic in enumerate(order)}
    return kept[order], [number.get(above[topic]) for topic in order]
