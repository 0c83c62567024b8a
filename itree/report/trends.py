"""What a report shows of topics' shares over time and by group."""

from typing import Any

import numpy as np
import pandas
from scipy.special import ndtri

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
    slope = changes(dated)["change"][ids[levels > has_one_root]].sort_values()
    return {
        "subjects": ids[subjects][np.argsort(-sizes[subjects], kind="stable")[:_SUBJECTS]].tolist(),
        "rising": slope[slope > 1e-9].index[::-1][:_MOVERS].tolist(),
        "falling": slope[slope < -1e-9].index[:_MOVERS].tolist(),
    }


def changes(dated: pandas.DataFrame) -> pandas.DataFrame:
    """Each topic's `change` from the first period to the last, on a line that is fitted to its shares by document.

    That is a weighted sum of the shares, so `low` and `high` follow from their intervals (Zou and Donner, 2008),
    widened by Bonferroni's rule. Periods with no interval are left out of the fit, unless under two would be left.
    """
    share, low, high = (dated.pivot(index="value", columns="topic", values=name) for name in ("share", "low", "high"))
    is_used = low.notna().all(axis=1).to_numpy()
    time = np.linspace(0, 1, len(share))
    if is_used.sum() < 2:
        is_used = np.ones_like(is_used)
    documents, time = dated.groupby("value")["documents"].first().to_numpy()[is_used], time[is_used]
    time -= np.average(time, weights=documents)
    factors = (documents * time / max(documents @ time**2, 1e-9))[:, None]
    middle, *ends = (factors * each.to_numpy(float)[is_used] for each in (share, low, high))
    widening = ndtri(0.025 / share.shape[1]) / ndtri(0.025)
    down, up = (widening * np.linalg.norm(end - middle, axis=0) for end in np.sort(ends, axis=0))
    change = middle.sum(0)
    return pandas.DataFrame({"change": change, "low": change - down, "high": change + up}, share.columns)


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
            division["charts"], found = charted_topics(forest, shares), changes(shares)
            division["changes"] = dict(zip(map(str, found.index), _rows(found), strict=True))
        else:
            ranked = ranked_differences(prevalence.differences[prevalence.differences["by"] == by])
            largest = largest_differences(ranked)[["value", "topic", "clear", "difference", "low", "high"]]
            has_intervals = bool(ranked["low"].notna().any())
            division |= {"largest": _rows(largest), "clear": int(ranked["clear"].sum()), "hasIntervals": has_intervals}
        divisions.append(division)
    return divisions


def _rows(frame: pandas.DataFrame) -> list[list[Any]]:
    return frame.round(4).astype(object).where(frame.notna(), None).to_numpy().tolist()
