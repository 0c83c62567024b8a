"""Labels that speak for a topic's documents: most of those have one of its words, and few others do."""

import re
from collections import Counter

import numpy as np
from scipy import sparse

from itree.topics.documents.findings import Scored
from itree.topics.forest.summaries import LABEL_WORDS, SUMMARY_WORDS
from itree.topics.forest.topic_forest import TopicForest

_CANDIDATES, _LEAST_DOCUMENTS = 40, 3
_SIBLING_SHARE = 0.2
_COVERED_WEIGHT = 0.15  # of a document that has one of the label's words already
_SAME_START = 4  # letters, by which two forms are taken for one word
_PHRASE_TEXTS, _LEAST_PHRASE_TEXTS, _PHRASE_SHARE = 25, 4, 0.7


def labelled_summaries(forest: TopicForest, sample: Scored) -> list[list[str]]:
    """Each topic's summary, with its label in front.

    A word scores p log(p / q), for its share p of the topic's documents and q of the others. A fifth of q is that among
    the topic's siblings. Each further word counts mainly the documents that lack the earlier ones.
    """
    rows = np.flatnonzero(sample.topics >= 0)
    present, is_inside = sample.counts[rows].sign(), forest.lineage()[sample.topics[rows]]
    having, sizes = (sparse.csr_array(is_inside.T, dtype=np.float32) @ present).toarray(), is_inside.sum(0)
    in_all, known, summaries = present.sum(0), set(forest.vocabulary), []
    for topic, parent in enumerate(forest.parents):
        label, own = list[str](), np.flatnonzero(is_inside[:, topic])
        if len(own) >= _LEAST_DOCUMENTS:
            elsewhere = (in_all - having[topic] + 0.5) / (len(rows) - len(own) + 1)
            if parent is not None and sizes[parent] > len(own):
                in_siblings = (having[parent] - having[topic] + 0.5) / (sizes[parent] - len(own) + 1)
                elsewhere += _SIBLING_SHARE * (in_siblings - elsewhere)
            contrast = np.log((having[topic] + 0.5) / (len(own) + 1) / elsewhere).clip(min=0.01)
            words = np.argsort(-having[topic] * contrast, kind="stable")[:_CANDIDATES]
            texts = [sample.texts[row] for row in rows[own]]
            label = _label(
                [forest.vocabulary[w] for w in words], contrast[words], present[own][:, words].toarray(), texts, known
            )
        used = {*label, *(word for phrase in label for word in phrase.split())}
        summaries.append([*label, *(word for word in forest.summary(topic) if word not in used)][:SUMMARY_WORDS])
    return summaries


def _label(words: list[str], contrast: np.ndarray, present: np.ndarray, texts: list[str], known: set[str]) -> list[str]:
    """`present` has a row for each of the topic's `texts`, and a column for each of the `words`."""
    label, weights, is_open = list[str](), np.ones(len(texts)), present.sum(0) > 0
    while len(label) < LABEL_WORDS and is_open.any():
        best = int(np.where(is_open, weights @ present * contrast, -1).argmax())
        having = np.flatnonzero(present[:, best])
        others = known - {word for phrase in label for word in phrase.split()} if label else known
        label.append(_phrase(words[best], [texts[row] for row in having[:: len(having) // _PHRASE_TEXTS + 1]], others))
        weights[having] = _COVERED_WEIGHT
        is_open &= [not any(_are_forms(word, taken) for taken in (words[best], *label[-1].split())) for word in words]
    return label


def _are_forms(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    stem = shorter[: max(len(shorter) - 1, _SAME_START)]
    return first == second or (
        len(shorter) > 2 and longer.startswith(stem) and len(longer) - len(shorter) < _SAME_START
    )


def _phrase(word: str, texts: list[str], known: set[str]) -> str:
    """The word with its neighbour, if most of these texts have the two together."""
    if len(texts) < _LEAST_PHRASE_TEXTS or " " in word:
        return word
    pairs, alone = Counter[str](), re.compile(rf"{re.escape(word)}(?!\w)")
    for text in map(str.lower, texts):
        found = set()
        for each in alone.finditer(text):
            before, after = text[max(each.start() - 30, 0) : each.start()], text[each.end() : each.end() + 30]
            found |= {f"{left} {word}" for left in re.findall(r"(\w+) $", before) if left in known}
            found |= {f"{word} {right}" for right in re.findall(r"^ (\w+)", after) if right in known}
        pairs.update(sorted(found))
    return next((pair for pair, count in pairs.most_common(1) if count >= _PHRASE_SHARE * len(texts)), word)
