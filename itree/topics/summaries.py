"""Words that speak for a whole subtree: common under each of its children, and rare outside it."""

from typing import Any

import numpy as np
from scipy import sparse

from itree.data.documents import is_empty
from itree.topics.forest import SUMMARY_WORDS, TopicForest

_LEAST_DOCUMENTS = 10  # a child with fewer tells too little about its words


def summarise(forest: TopicForest, counts: Any, weights: np.ndarray) -> list[list[str]]:
    """Each topic's summary, from the training documents' `counts` and topic `weights`. A leaf's is its top words."""
    lineage, main = forest.lineage(), weights.argmax(1)
    rows = np.flatnonzero(~is_empty(counts))
    homes = sparse.csr_array((np.ones(len(rows)), (main[rows], rows)), (len(forest), counts.shape[0]))
    holders, sizes = (homes @ (counts > 0).astype(float)).toarray(), homes.sum(1)
    below, documents = lineage.T @ holders, lineage.T @ sizes
    summaries = []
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
        summaries.append([forest.vocabulary[word] for word in np.argsort(-score, kind="stable")[:SUMMARY_WORDS]])
    return summaries
