"""Words that speak for a whole subtree: probable in its topics, common under each child, and rare outside it."""

import numpy as np

from itree.topics.forest import SUMMARY_WORDS, TopicForest

_LEAST_DOCUMENTS = 10  # a child with fewer tells too little about its words


def summarise(forest: TopicForest, table: np.ndarray) -> list[list[str]]:
    """Each topic's summary, from the `table` that `Evidence.holders` is. A leaf's is its top words."""
    lineage, holders, sizes = forest.lineage(), table[:, :-1].astype(float), table[:, -1].astype(float)
    below, documents = lineage.T @ holders, lineage.T @ sizes
    subtree_words, summaries = forest._subtree_words(), []
    for topic in range(len(forest)):
        children = [child for child, parent in enumerate(forest.parents) if parent == topic]
        known = [child for child in children if documents[child] >= _LEAST_DOCUMENTS]
        if not known:
            summaries.append(forest.top_words(topic, SUMMARY_WORDS))
            continue
        inside = below[topic] / documents[topic]
        outside = (holders.sum(0) - below[topic] + 1) / (sizes.sum() - documents[topic] + 2)
        worst = (below[known] / documents[known, None]).min(0)
        score = (worst - outside) / np.sqrt(inside + outside) * np.minimum(1, worst / (inside + 1e-9)) ** 2
        # Documents alone favour words of style, and rare words that a small child happens to have.
        score *= np.sqrt(subtree_words[topic])
        # A word that some child lacks scores 0, as nearly all do in short texts. Probability breaks the tie.
        ranked = np.lexsort((-subtree_words[topic], -score))
        summaries.append([forest.vocabulary[word] for word in ranked[:SUMMARY_WORDS]])
    return summaries
