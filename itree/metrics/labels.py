"""A forest against the labels of documents, which no engine trains on."""

from collections.abc import Sequence

import numpy as np

from itree.metrics.matching import cross_table
from itree.metrics.tagging import tagging_scores


def label_scores(lineage: np.ndarray, main_topics: np.ndarray, labels: Sequence[str]) -> dict[str, float | None]:
    """Purity and NMI of each document's main topic; with dotted labels, also agreement with their tree."""
    topics = [str(topic) for topic in main_topics]
    flat = tagging_scores(topics, labels)
    scores: dict[str, float | None] = {"purity": flat["many_to_one"] / 100, "nmi": flat["v_measure"] / 100}
    if any("." in label for label in labels):
        names, used, table = cross_table(labels, topics)
        prefixes = [{tuple(name.split(".")[:end]) for end in range(1, name.count(".") + 2)} for name in names]
        lineage = lineage[list(map(int, used))].astype(float)
        gold = np.array([[len(a & b) for b in prefixes] for a in prefixes], float)
        scores["gold_tree"] = _pair_correlation(table / table.sum(), gold, lineage @ lineage.T)
    return scores


def _pair_correlation(joint: np.ndarray, gold: np.ndarray, ours: np.ndarray) -> float | None:
    """Over pairs of documents, the correlation between the depths at which their labels and their topics part."""
    labels, topics = joint.sum(1), joint.sum(0)
    gold, ours = gold - labels @ gold @ labels, ours - topics @ ours @ topics
    variances = (labels @ gold**2 @ labels) * (topics @ ours**2 @ topics)
    return float((gold * (joint @ ours @ joint.T)).sum() / np.sqrt(variances)) if variances > 1e-12 else None
