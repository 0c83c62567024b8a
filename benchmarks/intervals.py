"""Do the intervals hold? `python -m benchmarks.intervals [coverage] [contrasts] [addresses] [planted] [corrected]`."""

import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas
from statsmodels.regression.linear_model import OLS
from threadpoolctl import threadpool_limits

from benchmarks.common import print_header, print_row
from benchmarks.corpora import texts
from itree import Corpus, TopicForest
from itree.data.corpus import numbered
from itree.store.checkpoints import Checkpoint
from itree.topics.documents.blocks import DocumentBlock
from itree.topics.documents.given import Given
from itree.topics.documents.metadata import Metadata, MetadataSettings
from itree.topics.documents.weights import WeightBlock, all_weights
from itree.topics.inference.weighing import Sources
from itree.topics.result import TopicResult
from itree.topics.statistics.coding import Coding, corrected_shares
from itree.topics.statistics.effects import Effects
from itree.training.run import Run

MEANS = np.array([0.03, 0.07, 0.1, 0.2, 0.25, 0.35])
FOREST = TopicForest(np.eye(6), list("abcdef"), [None] * 6)


class Layout(NamedTuple):
    periods: int
    sizes: list[int]  # of a period's clusters


LAYOUTS = {
    "independent documents": Layout(4, [1] * 100),
    "even clusters": Layout(4, [20] * 10),
    "one cluster of 300 among nine of 10": Layout(2, [300] + [10] * 9),
    "two clusters a period": Layout(12, [40, 40]),
}


def as_results(ids: list[str], columns: dict[str, Any], weights: np.ndarray, **settings: Any) -> TopicResult:
    columns = {name: list(map(str, cells)) for name, cells in columns.items()}
    metadata = Metadata.gather([Corpus(ids, columns=columns)], MetadataSettings("year", period="year", **settings))
    given = Given(FOREST.vocabulary, {}, [DocumentBlock(ids, columns)], metadata)
    return TopicResult(
        Run({}, [], Checkpoint({})),
        given,
        FOREST,
        Sources.of(np.arange(6), 6),
        [WeightBlock(ids, np.zeros(len(ids), bool), weights)],
    )


def simulate(layout: Layout, shown_by: str, rng: np.random.Generator) -> tuple[TopicResult, np.ndarray]:
    """Clusters draw their means around their period's, and documents around those. The parties do not differ."""
    trend = np.linspace(MEANS, MEANS[[1, 0, 3, 2, 5, 4]], layout.periods)
    sizes, period = np.tile(layout.sizes, layout.periods), np.arange(layout.periods).repeat(len(layout.sizes))
    cluster = np.arange(len(sizes)).repeat(sizes)
    means = np.array([rng.dirichlet(20 * trend[at]) for at in period])[cluster]
    draws = rng.gamma(3 * means) + 1e-12
    party = np.concatenate([rng.permutation(np.arange(len(layout.sizes)) % 2) for _ in trend])
    columns = {"year": 2001 + period[cluster], "speech": cluster, "party": np.array(["left", "right"])[party[cluster]]}
    ids = [f"s{own}-{at}" if shown_by == "ids" else str(at) for at, own in enumerate(cluster)]
    named = "speech" if shown_by == "named" else None
    return as_results(ids, columns, draws / draws.sum(1, keepdims=True), cluster_column=named), trend


def plain_intervals(results: TopicResult, design: np.ndarray) -> np.ndarray:
    """(topics, terms, 2), by least squares."""
    below = all_weights(results.weights).weights @ results.forest.lineage()
    return np.array([OLS(each, design).fit().conf_int() for each in below.T])


def covered(layout: Layout, shown_by: str, repeats: int) -> np.ndarray:
    """How often the truth is held by the periods' shares and by the party's effect: ours, and then the plain ones."""
    rng, found = np.random.default_rng(0), []
    for _ in range(repeats):
        results, truth = simulate(layout, shown_by, rng)
        assert results.prevalence
        shares, effects = results.prevalence.shares, Effects(results, "party + C(year)").coefficients()
        effect, (block,) = effects[effects["term"] == "party[T.right]"], results.given.documents
        periods = pandas.get_dummies(block.columns["year"]).to_numpy(float)
        plain = plain_intervals(results, periods)
        plain_effect = plain_intervals(results, np.c_[np.array(block.columns["party"]) == "right", periods])[:, 0]
        found.append(
            [
                ((shares["low"] <= truth.ravel()) & (truth.ravel() <= shares["high"])).mean(),
                (effect["low"] * effect["high"] <= 0).mean(),
                ((plain[..., 0] <= truth.T) & (plain[..., 1] >= truth.T)).mean(),
                (plain_effect.prod(1) <= 0).mean(),
            ]
        )
    return np.mean(found, 0)


def coverage() -> None:
    print_header("Documents", "Clusters known by", "Shares", "Effect", "Plain shares", "Plain effect")
    for name, layout in LAYOUTS.items():
        for shown_by in ("ids", "named") if max(layout.sizes) > 1 else ("nothing",):
            print_row(name, shown_by, *(f"{each:.1%}" for each in covered(layout, shown_by, 200)))


class Contrast(NamedTuple):
    """Two groups of clusters, whose shares of the first topic truly differ."""

    sizes: list[int]  # of the clusters
    few: int  # the first so many are one group
    means: tuple[float, float]  # of that group, and of the rest


CONTRASTS = {
    **{f"{few} of 40 clusters at .03, the rest at .30": Contrast([10] * 40, few, (0.03, 0.3)) for few in (2, 3, 5)},
    **{f"{few} of 40 clusters at .30, the rest at .03": Contrast([10] * 40, few, (0.3, 0.03)) for few in (2, 3, 5)},
    "20 of 40 clusters at .10, the rest at .20": Contrast([10] * 40, 20, (0.1, 0.2)),
    "5 of 20 clusters at .10, one of them ten times as large": Contrast([100] + [10] * 19, 5, (0.1, 0.2)),
    "8 of 400 documents at .10, the rest at .30": Contrast([1] * 400, 8, (0.1, 0.3)),
    "8 of 400 documents at .30, the rest at .03": Contrast([1] * 400, 8, (0.3, 0.03)),
}


# From the clusters' expected shares to their own, and how closely documents keep to those.
SPREADS = {
    "Beta": (lambda means, rng: rng.beta(10 * means, 10 * (1 - means)), 2),
    "in proportion": (lambda means, rng: means * rng.gamma(8, 1 / 8, len(means)), 30),
    "one topic a document": (lambda means, rng: rng.beta(30 * means, 30 * (1 - means)), 0.3),
}


def contrast_covered(contrast: Contrast, spread: str, repeats: int) -> np.ndarray:
    """How often the truth is held by the small group's share, its difference, and its effect.

    Only the date shows the clusters. An unrelated group column, which varies within them, is present throughout.
    """
    rng, found, truth = np.random.default_rng(0), [], contrast.means[0] - contrast.means[1]
    cluster = np.arange(len(contrast.sizes)).repeat(contrast.sizes)
    columns = {"year": 1600 + cluster, "side": np.where(cluster < contrast.few, "small", "large")}
    for _ in range(repeats):
        means = np.where(np.arange(len(contrast.sizes)) < contrast.few, *contrast.means)
        draw, closeness = SPREADS[spread]
        means = draw(means, rng)[cluster].clip(1e-9, 1 - 1e-9)
        first = rng.beta(closeness * means, closeness * (1 - means))
        weights = np.column_stack([first, *[(1 - first) / 5] * 5])
        unrelated = {"other": rng.choice(list("abc"), len(cluster))}
        results = as_results(numbered(len(cluster)), columns | unrelated, weights, group_column=["side", "other"])
        assert results.prevalence
        share, difference = (each.query("value == 'small' and topic == 0").iloc[0] for each in results.prevalence[:2])
        effect = Effects(results, "side + other").coefficients().iloc[1]
        intervals = zip((share, difference, effect), (contrast.means[0], truth, truth), strict=True)
        found.append([each["low"] <= value <= each["high"] for each, value in intervals])
    return np.mean(found, 0)


def contrasts() -> None:
    print_header("Share / difference / effect", *SPREADS)
    for name, contrast in CONTRASTS.items():
        found = (contrast_covered(contrast, spread, 400) for spread in SPREADS)
        print_row(name, *(" / ".join(f"{100 * each:.0f}" for each in own) for own in found))


def _fitted(kind: Any) -> tuple[Any, pandas.DataFrame]:
    corpus = texts("sotu")
    frame = pandas.DataFrame(corpus.columns, corpus.ids).assign(speech=[key.rpartition("-")[0] for key in corpus.ids])
    return kind(date_column="year", random_state=0).fit(corpus), frame


def _dealt(frame: pandas.DataFrame, chances: Any, rng: np.random.Generator) -> np.ndarray:
    """Whether each passage's speech goes to the second party."""
    by_speech = pandas.Series(chances, frame.index).groupby(frame["speech"]).first()
    return (by_speech > rng.random(len(by_speech)))[frame["speech"]].to_numpy()


def addresses() -> None:
    """Parties are dealt at random to whole speeches. A difference is clear if it holds for all topics at once."""
    from itree_samplers import NestedHDP
    from nfntm import NFNTM

    print_header("sotu", "Doubt", "Median width", "Deals with a clear difference", "With a clear effect", "Plain")
    for name, kind in {"`nfntm`": NFNTM, "`itree-topics`": NestedHDP}.items():
        (model, frame), rng, alarms = _fitted(kind), np.random.default_rng(0), []
        below = model.document_weights(subtrees=True).to_numpy()
        for _ in range(100):
            second = _dealt(frame, 0.5, rng)
            columns = {"placebo": np.where(second, "b", "a"), "other": rng.choice(list("xyz"), len(second))}
            table = pandas.DataFrame(columns, frame.index)
            differences = model.with_metadata(table, group_column=list(columns)).differences().query("by == 'placebo'")
            effects = model.effects("placebo", metadata=table, simultaneous=True).query("term != 'Intercept'")
            plain = min(OLS(each, np.c_[second, np.ones(len(second))]).fit().pvalues[0] for each in below.T)
            alarms.append(
                [
                    *((each["low"] * each["high"] > 0).any() for each in (differences, effects)),
                    plain < 0.05 / below.shape[1],
                ]
            )
        width = model.prevalence().eval("high - low").median()
        print_row(
            name,
            f"{model.result_.doubt:.2f}",
            f"{100 * width:.1f} points",
            *(f"{each:.0%}" for each in np.mean(alarms, 0)),
        )


def planted() -> None:
    """The second party speaks more often in later years. It gets 5 points more of one topic, in the real weights."""
    from nfntm import NFNTM

    (model, frame), rng, rows = _fitted(NFNTM), np.random.default_rng(0), []
    results, years = model.result_, frame["year"].astype(int).to_numpy()
    block, ids = all_weights(results.weights), model.forest_.ids
    raised, dated = (int(model.find(words).index[0]) for words in ("farmers agriculture", "terrorists"))
    for _ in range(100):
        second = _dealt(frame, np.interp(years, [1950, 2021], [0.1, 0.9]), rng)
        weights = block.weights.copy()
        moved = second & (rng.random(len(second)) < 0.05 / (1 - weights[:, ids.index(raised)].mean()))
        weights[moved] = np.eye(len(ids))[ids.index(raised)]
        changed = replace(results, weights=[block._replace(weights=weights)])
        table = Corpus(block.ids, columns={"side": list(np.where(second, "b", "a"))})
        ours = Effects(changed, "side + bs(year, df=6)", table).coefficients().query("term == 'side[T.b]'")
        ours = ours.set_index("topic").loc[[raised, dated], ["low", "high"]].to_numpy()
        plain = plain_intervals(changed, np.c_[second, np.ones(len(second))])[[ids.index(raised), ids.index(dated)], 0]
        rows.append(
            [
                [each[0, 0] > 0, each[0].mean(), abs(each[0].mean() - 0.05) <= 0.01, each[1].prod() > 0]
                for each in (ours, plain)
            ]
        )
    print_header(
        "", "Planted effect found", "Its mean estimate", "Within a fifth", "The period's effect taken for the party's"
    )
    for name, row in zip(("`side + bs(year, df=6)`", "plain regression on the party"), np.mean(rows, 0), strict=True):
        print_row(name, f"{row[0]:.0%}", f"{100 * row[1]:.1f} points", f"{row[2]:.0%}", f"{row[3]:.0%}")


def corrected() -> None:
    """On BBC, the sections stand in for a coder. The codebook has seed words for each."""
    from nfntm import NFNTM

    seeds = {
        "business": "shares, profits, economy",
        "entertainment": "film, album, actor",
        "politics": "labour, tory, minister",
        "sport": "coach, match, champion",
        "tech": "software, computer, broadband",
    }
    corpus, rng = texts("bbc"), np.random.default_rng(0)
    model = NFNTM(codebook=pandas.DataFrame({"name": list(seeds), "words": list(seeds.values())}), random_state=0)
    forest, blocks = model.fit(corpus.texts).forest_, list(model.result_.weights)
    codes = np.array([forest.names.index(label) for label in corpus.labels or []])
    truth = pandas.Series(np.array(forest.ids)[codes]).value_counts(normalize=True)
    print_header("Coded documents", "Coverage", "Mean width", "That of the sample alone", "Error", "Error uncorrected")
    for size in (50, 200, 500):
        samples = (np.sort(rng.choice(len(codes), size, replace=False)) for _ in range(400))
        found = pandas.concat(
            corrected_shares(forest, blocks, Coding(rows, codes[rows], np.array(len(codes)))) for rows in samples
        )
        true = truth[found["topic"]].to_numpy()
        alone = 2 * 1.96 * np.sqrt(true * (1 - true) / size * (1 - size / len(codes)))
        points = (found["high"] - found["low"], alone, abs(found["corrected"] - true), abs(found["share"] - true))
        print_row(
            size,
            f"{((found['low'] <= true) & (true <= found['high'])).mean():.1%}",
            *(f"{100 * each.mean():.1f}" for each in points),
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["coverage", "contrasts", "addresses", "planted", "corrected"]:
            globals()[part]()
