"""All scores of a topic forest against reference documents."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.cooccurrence import presence
from itree.data.corpus import Corpus, select_words
from itree.data.documents import as_corpus
from itree.data.text import count_words
from itree.data.tokenizer import Vocabulary
from itree.errors import InputError
from itree.metrics.coherence import TOP_SIZES, edge_coherence, topic_coherence, uniqueness
from itree.metrics.perplexity import complete_documents
from itree.topics.forest.topic_forest import TopicForest

CLONE_WORDS = 7  # of the top 10
_WEAK_NPMI = 0.05


def forest_scores(forest: TopicForest, reference: Corpus, *, paper: bool = False) -> dict[str, Any]:
    """Score a forest on `reference`; docs/scores.md defines each key. A score that is undefined is None.

    A reference with a vocabulary of its own is scored over it, so its words count even if the forest lacks them.
    With `paper`, two words that never meet have an NPMI of 0 and not −1, as in the figures that papers print.
    """
    reference = as_corpus(reference)
    words = Vocabulary(
        dict.fromkeys([*(reference.vocabulary or []), *forest.vocabulary]).keys(), forest.vocabulary.tokenizer
    )
    counts, apart = count_words(reference, words), 0.0 if paper else -1.0
    if not counts.nnz:
        raise InputError(f"{reference.source}: no word of the topics occurs; give documents like those of training")
    stored = sparse.csr_array(forest.distributions())
    distributions = select_words(stored, forest.vocabulary, words).toarray().astype(float)
    phi, parents, level = distributions[: len(forest)], forest.parents, np.array(forest.levels())
    edges = [(parent, child) for child, parent in enumerate(parents) if parent is not None]

    present = presence(counts)
    top = np.argsort(-phi, axis=1, kind="stable")[:, : max(TOP_SIZES)]
    across = [edge_coherence(present, top[parent], top[child], apart) for parent, child in edges]
    direction = phi / np.linalg.norm(phi, axis=1, keepdims=True)
    frequencies = counts.sum(0, dtype=float)
    specialisation = 1 - direction @ frequencies / np.linalg.norm(frequencies)
    similarity = direction @ direction.T
    is_child = np.array([[parent == topic for parent in parents] for topic in range(len(forest))])
    is_nephew = is_child.any(1, keepdims=True) & (level[None, :] == level[:, None] + 1) & ~is_child
    perplexity, usage = complete_documents(distributions, counts)
    usage = usage[: len(forest)]
    return {
        "topics": len(forest),
        "trees": int((is_child.any(1) & (level == 1)).sum()),
        "depth": int(level.max()),
        "with_parent": len(edges) / len(forest),
        "npmi": _mean(topic_coherence(present, each, apart) for each in top),
        "tu": uniqueness(top),
        "clnpmi": _mean(score for edge in across for score in edge.values()),
        "clones": _mean(len({*top[p, :10]} & {*top[c, :10]}) >= CLONE_WORDS for p, c in edges),
        "child_more_specific": _mean(specialisation[c] > specialisation[p] for p, c in edges),
        "specialisation_by_level": [_mean(specialisation[level == each]) for each in range(1, level.max() + 1)],
        "affinity_child": _mean(similarity[is_child]),
        "affinity_non_child": _mean(similarity[is_nephew]),
        "weak_edges": _mean(edge[10] < _WEAK_NPMI for edge in across),
        "top_word_mass": float(np.median(np.take_along_axis(phi, top, 1).sum(1))),
        "largest_share": float(usage.max() / usage.sum()) if usage.any() else None,
        "perplexity": perplexity,
    }


def _mean(values: Iterable[float]) -> float | None:
    values = list(values)
    return float(np.mean(values)) if values else None
