"""Words that speak for a whole subtree, and set it apart from the topics around it."""

from collections.abc import Sequence

import numpy as np

SUMMARY_WORDS, LABEL_WORDS = 10, 3
_POWER = 0.7  # at 1, words that are frequent everywhere crowd out the telling ones


def has_words(probabilities: np.ndarray) -> np.ndarray:
    """Which words a topic has. The others share the floor that its prior gives."""
    return probabilities >= min(2 * probabilities.min() + 1e-12, probabilities.max() / 4)


def summarise(subtree_words: np.ndarray, parents: Sequence[int | None], top_down: Sequence[int]) -> list[list[int]]:
    """Each topic's words, best first. `subtree_words` has each word's share of the corpus in each subtree.

    A word scores p^0.7 log(p / q), for the subtree's words p, and q, which is half its parent's
    and half the corpus's. In a parent, the first p is averaged over the children's square roots, so that no one child
    speaks for all. The words that label a parent do not label its child.
    """
    mass = subtree_words.sum(1)
    words = subtree_words / mass[:, None] + 1e-12
    roots = [topic for topic in top_down if parents[topic] is None]
    corpus = subtree_words[roots].sum(0) / mass[roots].sum() + 1e-12
    summaries: list[list[int]] = [[] for _ in parents]
    for topic in top_down:
        parent, children = parents[topic], [child for child, above in enumerate(parents) if above == topic]
        around = corpus if parent is None else (words[parent] + corpus) / 2
        shared = words[topic]
        if len(children) > 1:
            shared = np.sqrt(shared) * np.average(np.sqrt(words[children]), axis=0, weights=np.sqrt(mass[children]))
        contrast = np.log(words[topic] / around).round(6)
        order = np.lexsort((-shared, -(shared**_POWER) * contrast.clip(min=0)))
        ranked = order[has_words(words[topic])[order]][: SUMMARY_WORDS + LABEL_WORDS].tolist()
        taken = [] if parent is None else summaries[parent][:LABEL_WORDS]
        label = [word for word in ranked if word not in taken][:LABEL_WORDS]
        summaries[topic] = [*label, *(word for word in ranked if word not in label)][:SUMMARY_WORDS]
    return summaries
