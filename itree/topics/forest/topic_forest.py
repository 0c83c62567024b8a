"""`TopicForest`: what every topic engine returns."""

import json
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from itree.data.corpus import Corpus
from itree.data.earlier_tokenizers import FirstTokenizer, stored_tokenizer
from itree.data.files import PathLike
from itree.data.text import count_words
from itree.data.tokenizer import Tokenizer, Vocabulary
from itree.data.writing import write_json
from itree.errors import InputError, printable
from itree.store.files import (
    FOREST,
    FOREST_ARRAYS,
    MANIFEST,
    Arrays,
    from_json_array,
    json_array,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import read_manifest
from itree.store.swap import finish_swap
from itree.topics.forest.summaries import LABEL_WORDS, SUMMARY_WORDS, has_words, summarise

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1
STORED_WORDS = 15


class TopicForest:
    """Topics, each with at most one parent. Arrays and methods go by a topic's row in `topic_word`.

    `ids` has the id that each row is shown with. It is the row, until the run is edited. `names` has those given,
    and `drafted_by` the language model behind any of them, by id.

    `topic_word` has a word distribution a row, over `vocabulary`. `parents` has a row or None for each topic.
    `weights` are the topics' shares of the corpus, equal if not given. `background` is one more word distribution,
    outside the forest. `inherited` is the share of a child's words that come from its parent, where the weights do not
    count those as the parent's. `support` and `edge_support` have the share of the draws, or of the other chains, that
    have each topic and its edge to its parent; with neither they are None. What an edit or update made has NaN.
    """

    def __init__(
        self,
        topic_word: np.ndarray,
        vocabulary: Sequence[str],
        parents: Sequence[int | None],
        *,
        weights: np.ndarray | None = None,
        background: np.ndarray | None = None,
        inherited: float = 0.0,
    ) -> None:
        self.topic_word = np.asarray(topic_word)
        self.vocabulary = Vocabulary(vocabulary)
        self.parents = [None if parent is None or np.isnan(parent) else int(parent) for parent in parents]
        if not self.parents or self.topic_word.shape != (len(self.parents), len(self.vocabulary)):
            raise InputError("topic_word needs a row for each entry of parents and a column for each word")
        if not (self.topic_word >= 0).all() or not np.allclose(self.topic_word.sum(1), 1, atol=1e-3):
            raise InputError("the rows of topic_word are not distributions; divide each by its sum")
        self.weights = np.full(len(self), 1 / len(self)) if weights is None else np.asarray(weights)
        self.background = None if background is None else np.asarray(background)
        if self.background is not None and self.background.shape != (len(self.vocabulary),):
            raise InputError("background needs an entry for each word")
        self.inherited = inherited
        self.support: np.ndarray | None = None
        self.edge_support: np.ndarray | None = None
        self.ids, self.names = list(range(len(self))), list[str | None]([None] * len(self))
        self.next_id = len(self)  # an id is never used again
        self.drafted_by: dict[int, str] = {}  # by id, the language model that drafted a name
        if len(set(self.vocabulary)) < len(self.vocabulary) or self.weights.shape != (len(self),):
            raise InputError("give a vocabulary with no repeats, and a weight for each topic or none")
        if len(list(walk(self.parents))) != len(self):
            raise InputError("parents holds a cycle or an unknown id; give each topic another's row, or None")

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return f"<TopicForest of {len(self)} topics, {self.parents.count(None)} of them roots>"

    def __str__(self) -> str:
        return self.draw()

    def draw(self, documents: Sequence[int] | None = None) -> str:
        """A line a topic, with its subtree's share, its summary, and any number of `documents` that is given for it."""
        last_child = {parent: topic for topic, parent in enumerate(self.parents)}
        indent: dict[int, str] = {}
        lines, shares = [], self.subtree_weights()
        for topic in walk(self.parents):
            parent = self.parents[topic]
            branch, below = ("└─ ", "   ") if last_child[parent] == topic else ("├─ ", "│  ")
            start, indent[topic] = ("", "") if parent is None else (indent[parent] + branch, indent[parent] + below)
            count = "" if documents is None else f" ({documents[topic]:,})"
            mark = " (drafted by a model)" if self.ids[topic] in self.drafted_by else ""
            name = f"{self.names[topic]}{mark}: " if self.names[topic] else ""
            words = spelled(self.summary(topic)[:8])
            lines.append(printable(f"{start}[{self.ids[topic]}] {shares[topic]:.1%}{count}  {name}{words}"))
            if found := self.support_of(topic):
                shown = (f"{name.removesuffix('_support')} {share:.0%}" for name, share in found.items())
                lines[-1] += f"  ({', '.join(shown)})"
        return "\n".join(lines)

    def label(self, topic: int) -> str:
        """What every file and page calls the topic: its name, or else the first words of its summary."""
        return self.names[topic] or spelled(self.summary(topic)[:LABEL_WORDS])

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
            "words": [spelled(self.top_words(topic)) for topic in rows],
            "summary": [spelled(self.summary(topic)) for topic in rows],
            "support": unknown if self.support is None else self.support,
            "edge_support": unknown if self.edge_support is None else self.edge_support,
        }
        return pandas.DataFrame(columns, pandas.Index(self.ids, name="topic"))

    def find(self, query: str, count: int = 5) -> "DataFrame":
        """The rows of `table` for the topics that best fit some words, or that are named so, the best first.

        `score` is the geometric mean of the words' probabilities in the topic, or 1 for a name. There are no rows if
        the forest knows none of the words.
        """
        words = count_words(Corpus([""], [query]), self.vocabulary).indices
        scores = np.exp(np.log(self.topic_word[:, words] + 1e-6).mean(1)) if len(words) else np.zeros(len(self))
        if wanted := query.strip().casefold():
            scores[[wanted in (name or "").casefold() for name in self.names]] = 1
        return self.table().assign(score=scores)[scores > 0].nlargest(count, "score")

    def support_of(self, topic: int) -> dict[str, float]:
        if self.support is None or self.edge_support is None:
            return {}
        found = {"support": float(self.support[topic]), "edge_support": float(self.edge_support[topic])}
        return {name: share for name, share in found.items() if not np.isnan(share)}

    def top_words(self, topic: int, count: int = 10) -> list[str]:
        ranked = np.argsort(-self.topic_word[topic], kind="stable")[:count]
        if not self.weights[topic] and self.topic_word[topic].min() == self.topic_word[topic].max():
            return []
        return [self.vocabulary[word] for word in ranked[has_words(self.topic_word[topic])[ranked]]]

    def summary(self, topic: int) -> list[str]:
        """Words that speak for the topic's whole subtree, and set it apart from its parent and siblings."""
        return list(self.summaries[topic])

    @cached_property
    def summaries(self) -> list[list[str]]:
        ranked = summarise(self.subtree_words(), self.parents, list(walk(self.parents)))
        for topic in np.flatnonzero(self.subtree_weights() == 0).tolist():  # a category that the corpus lacks
            given = np.flatnonzero(self.topic_word[topic] > 2 * self.topic_word[topic].min())
            ranked[topic] = given[np.argsort(-self.topic_word[topic, given], kind="stable")][:SUMMARY_WORDS].tolist()
        return [[self.vocabulary[word] for word in words] for words in ranked]

    def with_words(self, topic_word: np.ndarray) -> "TopicForest":
        forest = copy(self)
        forest.topic_word = topic_word.astype(self.topic_word.dtype)
        forest.__dict__.pop("summaries", None)
        return forest

    def subtree_words(self) -> np.ndarray:
        """A row a topic: each word's share of the corpus in its subtree."""
        return (self.lineage().T * (self.weights + 1e-12)) @ self.with_inherited_words()

    def with_inherited_words(self) -> np.ndarray:
        """A row a topic: the words that its weight stands for."""
        if not self.inherited:
            return self.topic_word
        words = self.topic_word.copy()
        for topic in walk(self.parents):
            if (parent := self.parents[topic]) is not None:
                words[topic] += self.inherited * (words[parent] - words[topic])
        return words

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

    def distributions(self) -> np.ndarray:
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
        write_forest(Path(folder), self, {})

    @classmethod
    def load(cls, folder: PathLike) -> "TopicForest":
        return read_forest(Path(folder))[0]


def extended(
    old: TopicForest, topic_word: np.ndarray, vocabulary: Vocabulary, parents: list[int | None], weights: np.ndarray
) -> TopicForest:
    """With new topics after the old, under these `parents`. The vocabulary may have new words after the old too."""
    count = len(parents)
    background = None if old.background is None else np.pad(old.background, (0, len(vocabulary) - len(old.vocabulary)))
    forest = TopicForest(
        topic_word.astype(old.topic_word.dtype),
        vocabulary,
        old.parents + parents,
        weights=weights,
        background=background,
        inherited=old.inherited,
    )
    forest.ids, forest.names = [*old.ids, *range(old.next_id, old.next_id + count)], old.names + [None] * count
    forest.next_id, forest.drafted_by = old.next_id + count, old.drafted_by
    if old.support is not None and old.edge_support is not None:  # no chain judged the new ones
        forest.support, forest.edge_support = (
            np.append(own, [np.nan] * count) for own in (old.support, old.edge_support)
        )
    return forest


def write_forest(folder: Path, forest: TopicForest, more_arrays: Arrays) -> None:
    arrays = {
        "topic_word": forest.topic_word,
        "vocabulary": np.array(forest.vocabulary),
        "tokenizer": json_array(asdict(forest.vocabulary.tokenizer)),
    }
    if forest.background is not None:
        arrays["background"] = forest.background
    write_arrays(folder / FOREST_ARRAYS, arrays | more_arrays)
    topics = [
        {
            "id": forest.ids[topic],
            **({"name": forest.names[topic]} if forest.names[topic] else {}),
            **({"drafted_by": forest.drafted_by[forest.ids[topic]]} if forest.ids[topic] in forest.drafted_by else {}),
            "parent": None if parent is None else forest.ids[parent],
            "weight": float(forest.weights[topic]),
            "words": forest.top_words(topic, STORED_WORDS),
            "summary": forest.summary(topic),
            **forest.support_of(topic),
        }
        for topic, parent in enumerate(forest.parents)
    ]
    write_json(
        folder / FOREST, {"format": FORMAT, "next_id": forest.next_id, "inherited": forest.inherited, "topics": topics}
    )


def read_forest(folder: Path) -> tuple[TopicForest, Arrays]:
    """The forest, and all the arrays that were stored with it."""
    finish_swap(folder)
    with reading_run_file(result_file(folder, FOREST)) as path:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path}: format {stored['format']} is newer than {FORMAT}; upgrade infinite-tree")
        topics = stored["topics"]
        row = {None: None} | {topic["id"]: index for index, topic in enumerate(topics)}
        parents, weights = [row[topic["parent"]] for topic in topics], np.array([topic["weight"] for topic in topics])
    with reading_run_file(result_file(folder, FOREST_ARRAYS)) as path:
        arrays = read_arrays(path)
        words = Vocabulary(arrays["vocabulary"].tolist(), _stored_tokenizer(folder, arrays))
        forest = TopicForest(arrays["topic_word"], words, parents, weights=weights, background=arrays.get("background"))
    forest.ids, forest.names = [topic["id"] for topic in topics], [topic.get("name") for topic in topics]
    forest.drafted_by = {topic["id"]: topic["drafted_by"] for topic in topics if "drafted_by" in topic}
    forest.next_id, forest.inherited = stored.get("next_id", len(forest)), stored.get("inherited", 0.0)
    if all("summary" in topic for topic in topics):
        forest.summaries = [topic["summary"] for topic in topics]
    if any("support" in topic for topic in topics):
        forest.support = np.array([topic.get("support") for topic in topics], float)
        forest.edge_support = np.array([topic.get("edge_support") for topic in topics], float)
    return forest, arrays


def _stored_tokenizer(folder: Path, arrays: Arrays) -> Tokenizer:
    """Format 1 stored none, and format 2 gave other tools' forests that of format 1."""
    is_run = (folder / MANIFEST).exists()
    if "tokenizer" in arrays:
        tokenizer = stored_tokenizer(from_json_array(arrays["tokenizer"]))
        return tokenizer if is_run or tokenizer != FirstTokenizer(1) else Tokenizer()
    return FirstTokenizer(1, read_manifest(folder)["settings"]["tokenized"]) if is_run else Tokenizer()


def spelled(words: Sequence[str]) -> str:
    return (", " if any(" " in word for word in words) else " ").join(words)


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
