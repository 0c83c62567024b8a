"""The documents' columns as numbers and factors, and the design matrix that a formula makes of them."""

import logging
import re
import warnings
from dataclasses import dataclass
from typing import Any, Self

import formulaic
import numpy as np
import pandas
from formulaic.errors import FormulaicError

from itree.data.corpus import Corpus, sample_of
from itree.errors import InputError
from itree.topics.documents.given import Given
from itree.topics.documents.metadata import LABEL, alphabetical, as_numbers, cleaned, joined_by_id, one_spelling

MOST_TERMS = 300
_AVERAGED = 2000  # documents
_NAME = re.compile(r"""`(?P<quoted>[^`]+)`|"[^"]*"|'[^']*'|(?P<bare>[^\W\d][\w.]*+)(?!\s*(\(|=[^=]))""")
_log = logging.getLogger(__name__)


def _column(given: Given, table: Corpus | None, name: str) -> pandas.Series:
    """A date is its year, with a fraction. Labels are a factor even if they are numbers."""
    metadata, own = (
        given.metadata,
        {} if table is None else {key.strip(): cells for key, cells in table.columns.items()},
    )
    if name in own:
        cells = cleaned(own[name])
    elif metadata and name in metadata.table:
        cells = metadata.table[name].tolist()
    else:
        cells = cleaned([cell for block in given.documents for cell in block.columns.get(name, [""] * len(block.ids))])
    column = pandas.Series(cells, dtype="category", name=name)
    values = [value for value in column.cat.categories if value]
    if metadata and name == metadata.date and name not in own:
        return column.map({value: _year(value) for value in values}).astype(float)
    if name != LABEL and (numbers := as_numbers(values)) is not None:
        return column.map(dict(zip(values, numbers, strict=True))).astype(float)
    return one_spelling(column).astype(object).replace("", None)


def _year(iso: str) -> float:
    year, month, day = map(int, [*iso.split("-"), "1", "1"][:3])
    return year + (month - 1) / 12 + (day - 1) / 372


@dataclass(frozen=True)
class Design:
    used: np.ndarray  # the documents that have every value, and are not empty
    frame: pandas.DataFrame  # their values
    matrix: np.ndarray
    spec: Any

    @classmethod
    def of(cls, formula: str, given: Given, table: Corpus | None, is_empty: np.ndarray) -> Self:
        """`table` has further columns, by id."""
        if table is not None:
            table = joined_by_id(table, [key for block in given.documents for key in block.ids])
        parsed, names = _parsed(formula, _column_names(given, table))
        frame = pandas.DataFrame({name: _column(given, table, name) for name in names}, range(len(is_empty)))
        is_whole = frame.notna().all(axis=1).to_numpy()
        if not is_whole.all():
            _log.warning(f"{(~is_whole).sum():,} documents lack a value of the formula's columns, and are left out.")
        frame = frame[is_whole & ~is_empty]
        used, frame = frame.index.to_numpy(), frame.reset_index(drop=True)
        for name in names:
            _check_values(name, frame[name])
            if frame[name].dtype != float:
                frame[name] = pandas.Categorical(frame[name], alphabetical(frame[name].unique()))
        try:
            with np.errstate(all="ignore"):
                matrix = parsed.get_model_matrix(frame, context={}, na_action="ignore", output="sparse")
        except (FormulaicError, ValueError, TypeError, RuntimeError) as error:
            raise _unusable(error, _column_names(given, table)) from None
        if not 0 < (terms := matrix.shape[1]) <= min(MOST_TERMS, len(used) - 3):
            raise InputError(
                f"the formula has {terms:,} terms for {len(used):,} documents; use fewer, {MOST_TERMS} at most"
            )
        design = cls(used, frame, matrix.toarray(), matrix.model_spec)
        design._check_terms()
        return design

    @property
    def terms(self) -> list[str]:
        return [re.sub(r"\[((?:T\.)?-?\d+)\.0\]", r"[\1]", name) for name in self.spec.column_names]  # as in C(year)

    def _check_terms(self) -> None:
        if not (is_finite := np.isfinite(self.matrix).all(0)).all():
            raise InputError(f"the term {self.terms[np.argmin(is_finite)]} is not finite for some documents; change it")
        scaled = self.matrix / (np.linalg.norm(self.matrix, axis=0) + 1e-300)
        if (is_new := abs(np.diag(np.linalg.qr(scaled, "r"))) > 1e-9).all():
            return
        raise InputError(
            f"the term {self.terms[np.argmin(is_new)]} follows from the others; take one out of the formula"
        )

    def is_factor(self, name: str) -> bool:
        if name not in self.frame:
            raise InputError(f"{name!r} is not in the formula; choose one of {', '.join(self.frame)}")
        states = (each for each, (kind, _) in self.spec.encoder_state.items() if kind.value == "categorical")
        return self.frame[name].dtype != float or any(name in self.spec.factor_variables[each] for each in states)

    def columns_in(self, row: np.ndarray) -> list[str]:
        """Those that this combination of the terms draws on."""
        counts = abs(row) > 1e-9 * abs(row).max()
        terms = (term for term, span in self.spec.term_slices.items() if counts[span].any())
        words = {word for term in terms for factor in term.factors for word in (factor.expr, *_words(factor.expr))}
        return [name for name in self.frame if name in words]

    def values(self, name: str, points: int) -> list[Any]:
        """A factor's values, or points over a number's range."""
        is_listed, column = self.is_factor(name), self.frame[name]
        if is_listed or column.nunique() <= points:
            return column.drop_duplicates().sort_values().tolist()
        return np.linspace(column.min(), column.max(), points).tolist()

    def row_at(self, values: dict[str, Any]) -> np.ndarray:
        """The mean row of the matrix, had all documents these values."""
        rows = sample_of(len(self.frame), _AVERAGED)
        frame = self.frame.iloc[rows]
        changed = frame.assign(**values).astype(frame.dtypes)
        # The documents as they are come along, to show whether a term also depends on the other rows.
        with warnings.catch_warnings(action="ignore"):
            both = self.spec.get_model_matrix(pandas.concat([frame, changed], ignore_index=True), context={})
        before, after = np.split(both.toarray(), 2)
        if not (is_same := np.isclose(before, self.matrix[rows]).all(0)).all():
            raise InputError(
                f"the term {self.terms[np.argmin(is_same)]} depends on a whole column, as a mean does, so it has no "
                "contrast or prediction; write the number itself"
            )
        return after.mean(0)


def _column_names(given: Given, table: Corpus | None) -> list[str]:
    names = [name for block in given.documents for name in block.columns]
    names += list(given.metadata.table) if given.metadata else []
    return list(dict.fromkeys([*names, *(map(str.strip, table.columns) if table is not None else ())]))


def _parsed(formula: str, known: list[str]) -> tuple[Any, list[str]]:
    """The formula, and the columns that it names. The library's own list of those misses any inside a spline."""
    try:
        parsed = formulaic.Formula(formula)
    except (FormulaicError, SyntaxError) as error:
        raise _unusable(error, known) from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError("the formula explains every topic's share; give only its right side, as in party + year")
    return parsed, [word for word in dict.fromkeys(_words(formula)) if word in known]


def _words(formula: str) -> list[str]:
    return [found["quoted"] or found["bare"] for found in _NAME.finditer(formula)]


def _unusable(error: Exception, known: list[str]) -> InputError:
    if found := re.search(r"name '(.*?)' is not defined|`([^`]*)` is not present", str(error)):
        choices = ", ".join(name if name.isidentifier() else f"`{name}`" for name in known) or "none"
        return InputError(
            f"the documents have no column {found[1] or found[2]!r}; they have {choices}. --metadata adds more"
        )
    cause = str(error).splitlines()[0].rstrip(".")
    return InputError(f"the formula cannot be used ({cause}); write it as in party + bs(year, df=4)")


def _check_values(name: str, column: pandas.Series) -> None:
    if column.nunique() < 2:
        raise InputError(f"the column {name!r} has fewer than two values here; take it out of the formula")
    if column.dtype == float or name == LABEL:
        return
    is_number = pandas.to_numeric(column.str.replace(",", ""), errors="coerce").notna()
    if is_number.mean() > 0.5:
        odd = column[~is_number | is_number.all()].iloc[0]
        _log.warning(f"The column {name!r} is taken as a factor, as {odd!r} is not a plain number.")
    if (values := column.nunique()) > MOST_TERMS:
        raise InputError(f"the column {name!r} has {values:,} values, over the limit of {MOST_TERMS}; join some")
