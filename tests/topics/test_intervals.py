"""Intervals hold the truth without being told the clusters, and regressions answer what they are asked."""

from dataclasses import replace

import numpy as np
import pandas
import pytest
import statsmodels.formula.api as formulas
from scipy.linalg import fractional_matrix_power
from scipy.special import stdtrit
from scipy.stats import ttest_ind

from benchmarks.intervals import (
    CONTRASTS,
    FOREST,
    LAYOUTS,
    MEANS,
    Layout,
    as_results,
    contrast_covered,
    covered,
    simulate,
)
from helpers import CASES, COMMANDS, DEMO_DOCUMENTS, ROOT, refusal, save, succeed
from itree.topics.documents.weights import WeightBlock
from itree.topics.statistics.coding import Coding, corrected_shares
from itree.topics.statistics.effects import Effects
from itree.topics.statistics.regression import ClusteredErrors, LeastSquares
from itree_samplers import NestedHDP
from nfntm import NFNTM

ITREE = COMMANDS["itree"]


@pytest.mark.parametrize("name", LAYOUTS)
def test_intervals_hold_the_truth(name):
    shares, effect, plain_shares, _ = covered(LAYOUTS[name], "ids", 40)
    assert (0.91 < shares < 0.99, 0.9 < effect < 1) == (True, True)
    assert (plain_shares > 0.9) == (name == "independent documents")


@pytest.mark.parametrize("name", [name for name in CONTRASTS if name.startswith(("2 of", "3 of"))])
def test_a_small_groups_intervals_hold_the_truth(name):
    assert contrast_covered(CONTRASTS[name], "Beta", 40).min() >= 0.9


def test_the_robust_error_is_cr2_with_satterthwaites_degrees_of_freedom():
    rng, clusters = np.random.default_rng(0), np.arange(7).repeat([1, 2, 2, 3, 5, 8, 13])
    matrix, shares, row = np.c_[np.ones(34), clusters % 2, rng.random(34)], rng.random(34), np.array([0.0, 1, 0])
    hat, weights = matrix @ np.linalg.pinv(matrix), row @ np.linalg.pinv(matrix)
    left = np.eye(34) - hat
    own = [clusters == each for each in range(7)]
    scores = np.array([weights[at] @ fractional_matrix_power(left[np.ix_(at, at)], -0.5) @ left[at] for at in own])
    values = np.linalg.eigvalsh(scores @ scores.T)
    expected = stdtrit(values.sum() ** 2 / (values**2).sum(), 0.975) * np.linalg.norm(scores @ shares)

    squares = LeastSquares(matrix)
    errors = ClusteredErrors(squares.basis, clusters)
    robust = errors.covariances(shares)._replace(pooled=np.zeros((3, 3)))
    assert errors.half_widths(squares.in_basis(row[None]), [robust], 0.05)[0, 0] == pytest.approx(expected)


def speeches(rng, passages=15, party_effect=0.0, shuffled=False, **settings):
    """One speech a year. The second party comes to speak more often, as the first topic rises."""
    years = np.arange(60)
    second = rng.random(60) < (0.5 if settings else np.linspace(0.1, 0.9, 60))
    means = np.tile(MEANS, (60, 1))
    means[:, 0], means[:, 3] = np.linspace(0.02, 0.2, 60), 0.2 + party_effect * second
    means[:, 5] = 1 - means[:, :5].sum(1)
    draws = rng.gamma(5 * np.array([rng.dirichlet(100 * row) for row in means]).repeat(passages, 0))
    order = rng.permutation(len(draws)) if shuffled else np.arange(len(draws))
    columns = {"year": 1950 + years, "party": np.where(second, "right", "left")}
    columns = {name: cells.repeat(passages)[order] for name, cells in columns.items()}
    columns["part"] = rng.choice(list("abc"), len(draws))
    return as_results(list(map(str, range(len(draws)))), columns, (draws / draws.sum(1)[:, None])[order], **settings)


@pytest.mark.parametrize("shuffled", [False, True])
def test_parties_that_are_dealt_to_whole_speeches_do_not_differ(shuffled):
    rng = np.random.default_rng(0)
    found = [speeches(rng, 40, shuffled=shuffled, group_column=["party", "part"]).prevalence for _ in range(20)]
    assert sum((each.differences.query("by == 'party'").eval("low * high") > 0).any() for each in found) <= 2
    assert all("belong together" in each.assumed["party"] for each in found)


def test_a_planted_effect_is_found_and_the_periods_is_not():
    rng, rows = np.random.default_rng(0), []
    for _ in range(10):
        results = speeches(rng, party_effect=0.1)
        table = Effects(results, "party + bs(year, df=4)").coefficients().query("term == 'party[T.right]'")
        (_, _, _, low, high), (_, _, size, least, _) = table.iloc[[0, 3]].to_numpy()
        (block,), (weighed,) = results.given.documents, results.weights
        plain = ttest_ind(*(own for _, own in pandas.Series(weighed.weights[:, 0]).groupby(block.columns["party"])))
        rows.append([size, least > 0, low * high > 0, plain.pvalue < 0.05])
    size, found, taken, taken_plainly = np.mean(rows, 0)
    assert (size, found) == (pytest.approx(0.1, rel=0.2), 1)
    assert taken <= 0.2 < 0.8 <= taken_plainly


def test_one_columns_answer_does_not_depend_on_another():
    alone, beside = (
        speeches(np.random.default_rng(0), group_column=groups).prevalence.differences.query("by == 'party'")
        for groups in (["party"], ["party", "part"])
    )
    pandas.testing.assert_frame_equal(alone, beside)


def test_a_group_column_is_no_cluster():
    plain = NestedHDP(chains=1, random_state=0).fit(CASES / "defaults/age-na.csv")
    effects = plain.with_metadata(group_column="age").effects("age")
    pandas.testing.assert_frame_equal(effects, plain.effects("age"))
    assert effects.query("term == 'age'")["high"].min() < -0.01


def test_each_term_is_compared_across_its_own_unit():
    results = simulate(Layout(3, [1] * 100), "order", np.random.default_rng(0))[0]
    table = Effects(results, "party + year").table((), (), False)
    widths = table.eval("high - low").groupby(table["term"]).mean()
    alone = Effects(results, "party + C(year)").coefficients().query("term == 'party[T.right]'")
    assert widths["party[T.right]"] == pytest.approx(alone.eval("high - low").mean(), rel=0.02)
    assert "For year: Documents with the same date" in table.attrs["assumed"]


def test_the_baseline_is_first_in_the_alphabet():
    columns = {"year": [2000] * 30, "party": ["Labour", "green", "Éire"] * 10}
    results = as_results(list(map(str, range(30))), columns, np.random.default_rng(0).dirichlet(MEANS, 30))
    assert Effects(results, "party").design.terms == ["Intercept", "party[T.green]", "party[T.Labour]"]


def test_a_trend_among_independent_documents_is_not_taken_for_clusters():
    results = simulate(Layout(10, [1] * 100), "order", np.random.default_rng(0))[0]
    (block,), (weighed,) = results.given.documents, results.weights
    assumed = as_results(block.ids, block.columns, weighed.weights, group_column="party").prevalence.assumed
    assert ["independent" in assumed[by] for by in ("year", "party")] == [True, True]


def test_too_few_clusters_give_no_interval_and_the_reason(tmp_path):
    results = simulate(Layout(4, [50]), "named", np.random.default_rng(0))[0]
    assert results.prevalence.shares[["low", "high"]].isna().all(axis=None)
    assert "a single cluster, 4 of 4" in results.prevalence.assumed["year"]
    effects = Effects(results, "C(year)").table((), (), False)
    assert (effects["low"].isna().all(), "no intervals" in effects.attrs["assumed"]) == (True, True)

    model = NestedHDP(sweeps=2, chains=1, date_column="year", cluster_column="year", period="year")
    model.fit(DEMO_DOCUMENTS, run=tmp_path)
    assert "choose a longer --period" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "prevalence.csv").read_text().splitlines()[1].endswith(",,")


def test_estimates_contrasts_and_predictions_match_least_squares():
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame({"year": 2000, "age": rng.integers(18, 80, 400), "my party": rng.choice(list("abc"), 400)})
    weights = rng.dirichlet(3 * MEANS, 400).round(7)
    effects = Effects(as_results(list(map(str, range(400))), dict(frame), weights), "`my party` * age")
    frame = frame.rename(columns={"my party": "party"})
    theirs = formulas.ols("y ~ party * age", frame.assign(y=weights[:, 2])).fit()
    ours = effects.table(["my party", "age"], ["my party"], False).query("topic == 2").set_index("term")
    np.testing.assert_allclose(ours["estimate"][:6], theirs.params)
    np.testing.assert_allclose(ours["high"][:6] - ours["low"][:6], np.diff(theirs.conf_int()).ravel(), rtol=0.15)
    means = {party: theirs.predict(frame.assign(party=party)).mean() for party in "abc"}
    assert ours["estimate"]["my party=b"] == pytest.approx(means["b"])
    assert ours["estimate"]["my party=c vs my party=b"] == pytest.approx(means["c"] - means["b"])


def test_the_models_doubt_widens_intervals():
    sure = simulate(LAYOUTS["independent documents"], "order", np.random.default_rng(0))[0]
    # With all its doubt, a weight varies as a yes or a no would.
    unsure = replace(sure, doubt=1.0).prevalence.shares.query("topic == 5")
    expected = 2 * 1.96 * np.sqrt(unsure["share"] * (1 - unsure["share"]) / 100)
    np.testing.assert_allclose(unsure["high"] - unsure["low"], expected, rtol=0.03)
    widths = [Effects(each, "C(year)").coefficients().eval("high - low") for each in (sure, replace(sure, doubt=1.0))]
    assert (widths[1] > 1.2 * widths[0]).all()


@pytest.mark.parametrize("kind", [NFNTM, NestedHDP])
def test_a_run_keeps_its_doubt(kind, tmp_path):
    model = kind(chains=1, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path)
    assert 0 < model.result_.doubt == kind.load(tmp_path).edit(merge=[[0, 1]]).result_.doubt <= 1


def test_corrected_shares_hold_the_truth_where_the_model_is_biased():
    rng = np.random.default_rng(0)
    codes = rng.choice(6, 3000, p=MEANS)
    weights = np.eye(6)[np.where(rng.random(3000) < 0.15, 0, codes)]
    blocks, truth = [WeightBlock([""] * 3000, np.zeros(3000, bool), weights)], np.bincount(codes) / 3000
    samples = (np.sort(rng.choice(3000, 150, replace=False)) for _ in range(150))
    found = pandas.concat(
        corrected_shares(FOREST, blocks, Coding(rows, codes[rows], np.array(3000))) for rows in samples
    )
    assert 0.93 < ((found["low"] <= truth[found["topic"]]) & (truth[found["topic"]] <= found["high"])).mean() < 0.995
    np.testing.assert_allclose(found.groupby("topic")["corrected"].mean(), truth, atol=0.007)
    assert found["share"].iloc[0] > truth[0] + 0.1


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    frame = pandas.read_csv(DEMO_DOCUMENTS, index_col="id").assign(age=np.arange(120) // 2 + 18, same="x")
    NestedHDP(sweeps=5, chains=1, group_column="age", text_column="text", random_state=0).fit(frame, run=folder)
    return folder


def test_a_numeric_group_is_a_few_ranges(run):
    assert list(pandas.read_csv(run / "prevalence.csv").query("by == 'age'")["value"].unique())[:2] == [
        "18 to 29",
        "30 to 41",
    ]


def test_the_command_writes_a_table_and_a_figure(run, tmp_path):
    rows = [f"{key};{key % 7},5;{'=$a$' if key % 2 else 'B'}" for key in range(1, 120)]
    table = save(tmp_path, "more.csv", "\n".join(["id;score;side", *rows]))
    options = ["--metadata", table, "--figure", tmp_path / "f.svg", "--topic=1", "--predict=side", "--predict=score"]
    said = succeed(ITREE, "effects", run, "--formula=side + score + log(age)", "-o", tmp_path / "e.csv", *options)
    found = pandas.read_csv(tmp_path / "e.csv")
    assert list(found) == ["topic", "term", "estimate", "low", "high"]
    assert list(found["term"][:5]) == ["Intercept", "side[T.B]", "score", "log(age)", "side==$a$, score=0.5"]
    assert ("side: =$a$" in (tmp_path / "f.svg").read_text(), "are taken" in said) == (True, True)
    old = ROOT / "tests/stored_runs/format-2/nested-updated"
    succeed(ITREE, "effects", old, "--formula=year", "-o", tmp_path / "e.csv", "--cluster-column=year")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--formula=bs(yaer, df=4)"], "no column 'yaer'"),
        (["--formula=party"], "no column 'party'"),
        (["--formula=year +"], "cannot be used"),
        (["--formula=share ~ year"], "only its right side"),
        (["--formula=same"], "fewer than two values"),
        (["--formula=age + I(2 * age)"], "follows from the others"),
        (["--formula=log(age - 18)"], "not finite"),
        (["--formula=C(age) * label"], "use fewer"),
        (["--formula=bs(label, df=4)"], "cannot be used"),
        (["--formula=I(year > year.mean())", "--contrast=year"], "depends on a whole column"),
        (["--formula=age", "--contrast=label"], "not in the formula"),
        (["--formula=age", "--figure=f.pdf", "--topic=99"], "no topic has the id 99"),
    ],
)
def test_a_bad_formula_is_refused(options, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(ITREE, "effects", run, "-o", "e.csv", *options)
    assert not list(tmp_path.iterdir())
