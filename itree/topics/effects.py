"""Regressions of each topic's share, with its subtree, on the documents' columns.

Each is a linear model with a random intercept for a cluster of documents, fitted by feasible generalised least squares.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.special import stdtrit
from sklearn.preprocessing import normalize
from statsmodels.regression.linear_model import OLS

from itree.data.corpus import Corpus
from itree.data.tables import Column, fold
from itree.errors import InputError
from itree.topics.clusters import LEAST_DEGREES, Documents, crossed
from itree.topics.covariates import Design
from itree.topics.doc_topics import DECIMALS
from itree.topics.metadata import Metadata, MetadataSettings
from itree.topics.results import TopicResults
from itree.topics.start.search import members

_MISS = 0.05
_POINTS, _MOST_ROWS = 9, 2000  # of a number's predicted shares; of all predicted shares or contrasts of one topic


class _Fit(NamedTuple):
    estimates: np.ndarray
    covariances: list[np.ndarray]  # the larger counts, for each contrast
    of_model: np.ndarray  # what the doubt about the weights adds


class _Regression:
    def __init__(self, matrix: np.ndarray, clusters: np.ndarray | None) -> None:
        self.matrix, self.clusters, self.degrees = matrix, clusters, len(matrix) - matrix.shape[1]
        if clusters is not None:
            self._sizes, self._averaging = np.bincount(clusters), normalize(members(clusters).astype(float), "l1")
            # Those combinations of the terms that are constant in each cluster use up the clusters' degrees of freedom.
            basis = np.linalg.qr(matrix)[0]
            inside = basis - (self._averaging @ basis)[clusters]
            shares, vectors = np.linalg.eigh(inside.T @ inside)
            self._between = np.linalg.qr(self._averaging @ basis @ vectors[:, shares < 0.5])[0]
            self.degrees = len(self._sizes) - self._between.shape[1]

    def _shrinkage(self, residuals: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """1 − σ / √(σ² + nτ²) for each cluster, with the variances within and between them by their moments."""
        means = self._averaging @ residuals
        within = ((residuals - means[clusters]) ** 2).sum() / max(len(residuals) - len(means), 1) + 1e-12
        left = means - self._between @ (self._between.T @ means)
        between = max((left**2).sum() / max(self.degrees, 1) - within * (1 / self._sizes).mean(), 0)
        return 1 - np.sqrt(within / (within + self._sizes * between))

    def fit(self, shares: np.ndarray, doubt: np.ndarray) -> _Fit:
        """`doubt` is each share's posterior variance."""
        plain, clusters = OLS(shares, self.matrix).fit(), self.clusters
        if clusters is None or len(self._sizes) == len(shares):
            spread = self.matrix @ plain.normalized_cov_params
            return _Fit(plain.params, [plain.cov_params(), plain.cov_HC1], (spread.T * doubt) @ spread)
        shrinkage = self._shrinkage(plain.resid, clusters)

        def whitened(values: np.ndarray) -> np.ndarray:
            return values - (shrinkage * (self._averaging @ values).T).T[clusters]

        fitted = OLS(whitened(shares), whitened(self.matrix)).fit()
        covariances = [fitted.cov_params()]
        if len(self._sizes) > 1:
            covariances.append(fitted.get_robustcov_results("cluster", groups=clusters).cov_params())
        spread = whitened(fitted.model.exog) @ fitted.normalized_cov_params
        return _Fit(fitted.params, covariances, (spread.T * doubt) @ spread)


class Effects:
    """`assumed` says what the intervals assume, or why there are none."""

    def __init__(
        self, results: TopicResults, formula: str, table: Corpus | None = None, cluster_column: Column = None
    ) -> None:
        """`table` has further columns, by id."""
        self.forest, blocks = results.forest, results.weights
        metadata = results.given.metadata or Metadata.blank(sum(len(block.ids) for block in blocks))
        if cluster_column in metadata.table:
            metadata = replace(metadata, cluster=str(cluster_column))
        elif cluster_column is not None:
            is_in_table = table is not None and fold(str(cluster_column)) in map(fold, table.columns)
            metadata = metadata.beside(
                results.given.columns(table if is_in_table else None, MetadataSettings(cluster_column=cluster_column))
            )
        documents = Documents(blocks, metadata)
        self.design = design = Design.of(formula, results.given, table, documents.is_empty)
        factors = [design.frame[name].to_numpy() for name in design.frame if design.is_factor(name)]
        cells = crossed(np.zeros(len(design.used)), *factors)
        clusters = documents.clusters(design.used, np.linalg.qr(design.matrix)[0], cells, is_nested=False)
        regression = _Regression(design.matrix, clusters.numbers)
        self._degrees = regression.degrees if regression.degrees >= LEAST_DEGREES else np.nan
        self.assumed = clusters.assumed
        if np.isnan(self._degrees):
            self.assumed += " That is too few for this formula, so there are no intervals."
        self._fits, lineage = [], self.forest.lineage()
        for topics in np.array_split(lineage, 1 + len(lineage) * len(design.used) // 20_000_000, axis=1):
            below = np.concatenate([block.weights.round(DECIMALS) @ topics for block in blocks])[design.used].clip(0, 1)
            self._fits += [regression.fit(each, (results.doubt or 0) * each * (1 - each)) for each in below.T]

    def _estimates(self, rows: np.ndarray, simultaneous: bool) -> dict[str, np.ndarray]:
        """Of these combinations of the terms, topic by topic."""

        def variances(covariance: np.ndarray) -> np.ndarray:
            return ((rows @ covariance) * rows).sum(1).clip(min=0)

        estimates = np.concatenate([rows @ fit.estimates for fit in self._fits])
        errors = [
            np.sqrt(np.max(list(map(variances, fit.covariances)), 0) + variances(fit.of_model)) for fit in self._fits
        ]
        half = stdtrit(self._degrees, 1 - _MISS / 2 / (len(self._fits) if simultaneous else 1)) * np.concatenate(errors)
        return {"estimate": estimates, "low": estimates - half, "high": estimates + half}

    def _table(self, terms: Sequence[str], rows: np.ndarray, simultaneous: bool) -> pandas.DataFrame:
        keys = {"topic": np.repeat(self.forest.ids, len(terms)), "term": list(terms) * len(self.forest)}
        return pandas.DataFrame(keys | self._estimates(rows, simultaneous))

    def coefficients(self, simultaneous: bool = False) -> pandas.DataFrame:
        return self._table(self.design.terms, np.eye(len(self.design.terms)), simultaneous)

    def predicted(self, grid: list[dict[str, Any]], simultaneous: bool = False) -> pandas.DataFrame:
        """Mean shares, had all documents each of these settings of some columns."""
        _check_rows(len(grid), list(grid[0]))
        table = self._table(list(map(_spelled, grid)), np.array(list(map(self.design.row_at, grid))), simultaneous)
        return table.assign(**{name: table[name].clip(0, 1) for name in ("estimate", "low", "high")})

    def contrasts(self, column: str, simultaneous: bool = False) -> pandas.DataFrame:
        """Between each two values of a factor, or between a number's quartiles."""
        values = self.design.values(column, 2)
        if not self.design.is_factor(column):
            quartiles = self.design.frame[column].quantile([0.25, 0.75]).unique().tolist()
            values = quartiles if len(quartiles) == 2 else values
        _check_rows(len(values) * (len(values) - 1) // 2, [column])
        rows, pairs = {value: self.design.row_at({column: value}) for value in values}, list(combinations(values, 2))
        terms = [f"{_spelled({column: second})} vs {_spelled({column: first})}" for first, second in pairs]
        return self._table(terms, np.array([rows[second] - rows[first] for first, second in pairs]), simultaneous)

    def table(self, contrast: Sequence[str], predict: Sequence[str], simultaneous: bool) -> pandas.DataFrame:
        parts = [self.coefficients(simultaneous), *(self.contrasts(name, simultaneous) for name in contrast)]
        if predict:
            crossing = product(*(self.design.values(name, _POINTS) for name in predict))
            parts.append(self.predicted([dict(zip(predict, each, strict=True)) for each in crossing], simultaneous))
        table = pandas.concat(parts).sort_values("topic", key=lambda ids: ids.map(self.forest.ids.index), kind="stable")
        table = table.reset_index(drop=True)
        table.attrs["assumed"] = self.assumed
        return table


def _spelled(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in values.items()
    )


def _check_rows(rows: int, columns: Sequence[str]) -> None:
    if rows > _MOST_ROWS:
        raise InputError(
            f"{', '.join(columns)} would give {rows:,} rows a topic, over {_MOST_ROWS:,}; join some values"
        )
