"""What a report shows of topics' shares over time and by group."""

from typing import Any

import numpy as np
import pandas

from itree.topics.documents.metadata import Metadata
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.statistics.prevalence import Prevalence

_SUBJECTS, _MOVERS, _DIFFERENCES = 8, 4, 12
_MOST_SHARES = 150_000  # of one column, on a page; the smallest topics' are left out


def charted_topics(forest: TopicForest, dated: pandas.DataFrame) -> dict[str, list[int]]:
    """The ids of the largest subjects, and of the topics at any level that rise and fall most."""
    ids, levels, sizes = np.array(forest.ids), np.array(forest.levels()), forest.subtree_weights()
    has_one_root = (levels == 1).sum() == 1 and len(forest) > 1  # whose share is always the whole
    subjects = levels == (2 if has_one_root else 1)
    slope = slopes(dated)[ids[levels > has_one_root]].sort_values()
    return {
        "subjects": ids[subjects][np.argsort(-sizes[subjects], kind="stable")[:_SUBJECTS]].tolist(),
        "rising": slope[slope > 1e-9].index[::-1][:_MOVERS].tolist(),
        "falling": slope[slope < -1e-9].index[:_MOVERS].tolist(),
    }


def slopes(dated: pandas.DataFrame) -> pandas.Series:
    """Of each topic's share from period to period, weighted by the documents."""
    table = dated.pivot(index="value", columns="topic", values="share")
    weights = dated.groupby("value")["documents"].first()
    time = np.arange(len(table)) - np.average(np.arange(len(table)), weights=weights)
    return (weights * time) @ table / max(weights @ time**2, 1e-9)


def ranked_differences(differences: pandas.DataFrame) -> pandas.DataFrame:
    """Those of one column, the largest first, with whether each is `clear`. Two groups differ only once."""
    if differences["value"].nunique() == 2:
        differences = differences[differences["difference"] > 0]
    ranked = differences.sort_values("difference", key=abs, ascending=False, kind="stable")
    return ranked.assign(clear=(ranked["low"] > 0) | (ranked["high"] < 0))


def largest_differences(ranked: pandas.DataFrame) -> pandas.DataFrame:
    """The largest of all, and the largest that are clear."""
    return ranked[
        (np.arange(len(ranked)) < _DIFFERENCES) | (ranked["clear"] & (ranked["clear"].cumsum() <= _DIFFERENCES))
    ]


def page_divisions(forest: TopicForest, metadata: Metadata, prevalence: Prevalence) -> list[dict[str, Any]]:
    """For the date and each group: its values, each topic's shares in them, and what to draw."""
    divisions, by_size = [], np.array(forest.ids)[np.argsort(-forest.subtree_weights(), kind="stable")]
    for by, shares in prevalence.shares.groupby("by", sort=False):
        values = shares["value"].unique().tolist()
        kept = shares[shares["topic"].isin(by_size[: _MOST_SHARES // len(values)])]
        points = {str(key): _rows(own[["share", "low", "high"]]) for key, own in kept.groupby("topic")}
        division = {"by": by, "isDate": by == metadata.date, "values": values, "shares": points}
        if by == metadata.date:
            division["charts"] = charted_topics(forest, shares)
        else:
            ranked = ranked_differences(prevalence.differences[prevalence.differences["by"] == by])
            largest = largest_differences(ranked)[["value", "topic", "clear", "difference", "low", "high"]]
            has_intervals = bool(ranked["low"].notna().any())
            division |= {"largest": _rows(largest), "clear": int(ranked["clear"].sum()), "hasIntervals": has_intervals}
        divisions.append(division)
    return divisions


def _rows(frame: pandas.DataFrame) -> list[list[Any]]:
    return frame.round(4).astype(object).where(frame.notna(), None).to_numpy().tolist()
