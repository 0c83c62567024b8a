"""Regressions of each topic's share, with its subtree, on the documents' columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas

from itree.data.corpus import Corpus
from itree.data.tables import Column, fold
from itree.errors import InputError
from itree.topics.documents.metadata import Metadata, MetadataSettings
from itree.topics.documents.weights import DECIMALS
from itree.topics.result import TopicResult
from itree.topics.statistics.clusters import Clusters, Units
from itree.topics.statistics.covariates import Design
from itree.topics.statistics.regression import ClusteredErrors, Covariances, LeastSquares

_MISS = 0.05
_POINTS, _MOST_ROWS = 9, 2000  # of a number's predicted shares; of all predicted shares or contrasts of one topic
_MOST_CELLS = 20_000_000  # of the shares that are in memory at once


def _metadata(result: TopicResult, table: Corpus | None, cluster_column: Column) -> Metadata:
    metadata = result.given.metadata or Metadata.blank(sum(len(block.ids) for block in result.weights))
    if cluster_column is None:
        return metadata
    if cluster_column in metadata.table:
        return replace(metadata, cluster=str(cluster_column))
    is_in_table = table is not None and fold(str(cluster_column)) in map(fold, table.columns)
    named = result.given.columns(table if is_in_table else None, MetadataSettings(cluster_column=cluster_column))
    return metadata.beside(named)


class Effects:
    def __init__(
        self, result: TopicResult, formula: str, table: Corpus | None = None, cluster_column: Column = None
    ) -> None:
        """`table` has further columns, by id."""
        self.forest, blocks = result.forest, result.weights
        units = Units(blocks, _metadata(result, table, cluster_column))
        self.design = design = Design.of(formula, result.given, table, np.concatenate([each.empty for each in blocks]))
        self._clusters = {
            name: units.of(name, column.to_numpy(), design.used, design.is_factor(name) or column.nunique() == 2)
            for name, column in design.frame.items()
        } or {"": units.of("", np.zeros(len(design.used)), design.used)}
        self._squares = LeastSquares(design.matrix)
        basis, distinct = self._squares.basis, {each.shared: each for each in self._clusters.values()}
        self._errors = {shared: ClusteredErrors(basis, each.numbers) for shared, each in distinct.items()}

        self._covariances: dict[str | None, list[Covariances]] = {shared: [] for shared in distinct}
        lineage, fitted = self.forest.lineage(), []
        for topics in np.array_split(lineage, 1 + len(lineage) * len(design.used) // _MOST_CELLS, axis=1):
            below = np.concatenate([block.weights.round(DECIMALS) @ topics for block in blocks])[design.used].clip(0, 1)
            for shares in below.T:
                fitted.append(basis.T @ shares)
                of_model = (basis.T * (result.doubt or 0) * shares * (1 - shares)) @ basis
                for shared, errors in self._errors.items():
                    robust, pooled = errors.covariances(shares)
                    self._covariances[shared].append(Covariances(robust + of_model, pooled + of_model))
        self._fitted = np.array(fitted)

    def _clusters_for(self, row: np.ndarray) -> Clusters:
        """The coarsest of those of the columns that a combination of the terms draws on. The intercept has all."""
        names = self.design.columns_in(row) or self._clusters
        return min((self._clusters[name] for name in names), key=lambda each: each.count)

    def _estimates(self, rows: np.ndarray, simultaneous: bool) -> dict[str, np.ndarray]:
        """Of these combinations of the terms, topic by topic."""
        in_basis, miss = self._squares.in_basis(rows), _MISS / (len(self.forest) if simultaneous else 1)
        estimates, units = self._fitted @ in_basis.T, [self._clusters_for(row).shared for row in rows]
        half = np.empty_like(estimates)
        for shared in set(units):
            own = [each == shared for each in units]
            half[:, own] = self._errors[shared].half_widths(in_basis[own], self._covariances[shared], miss)
        return {"estimate": estimates.ravel(), "low": (estimates - half).ravel(), "high": (estimates + half).ravel()}

    def _assumed(self, has_blanks: bool) -> str:
        """What the intervals assume, and why any are blank."""
        sentences = {name: each.assumed() for name, each in self._clusters.items()}
        if len(set(sentences.values())) > 1:
            sentences = {name: f"For {name}: {sentence}" for name, sentence in sentences.items()}
        said = " ".join(dict.fromkeys(sentences.values()))
        if has_blanks:
            said += " There are no intervals for estimates that rest on a single cluster or document."
            said += max(each.remedy() for each in self._clusters.values())
        return said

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
        table.attrs["assumed"] = self._assumed(table["low"].isna().any())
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
