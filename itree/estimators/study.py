"""What an analyst does with a fitted topic model: tables, trends, corrections and new documents."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas

from itree.data.corpus import Corpus, say_what_was_read
from itree.data.corpus_reader import read_corpus
from itree.data.documents import Documents, as_corpus
from itree.data.files import PathLike
from itree.data.tables import Column
from itree.errors import InputError, check_number
from itree.estimators.combining import refitter
from itree.estimators.topics import TopicEstimator
from itree.estimators.updating import updated
from itree.progress import showing_progress
from itree.topics.coding import Coding, accuracy, corrected_shares
from itree.topics.doc_topics import all_weights
from itree.topics.edits import Edits, edited
from itree.topics.language_models import language_model
from itree.topics.metadata import MetadataSettings
from itree.topics.naming import draft_names
from itree.topics.prevalence import Prevalence
from itree.topics.results import TopicResults
from itree.topics.workbook import SAMPLE_SIZE, read_workbook, write_workbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from itree.topics.effects import Effects


class TopicModel(TopicEstimator):
    def topics(self) -> pandas.DataFrame:
        """A row for each topic, by its id: name, parent, level, own and subtree share, words, summary and support."""
        self._check_unchanged()
        return self.forest_.table()

    def find(self, query: str, count: int = 5) -> pandas.DataFrame:
        """The rows of `topics` that best fit some words, the best first."""
        self._check_unchanged()
        return self.forest_.find(query, count)

    def document_weights(
        self,
        documents: Documents | None = None,
        *,
        subtrees: bool = False,
        level: int | None = None,
        document_embeddings: Any = None,
    ) -> pandas.DataFrame:
        """The weights of these documents, or of the training ones, by document id and topic id.

        With `subtrees`, each column includes the topics under it. With a `level`, deeper topics are added to their
        ancestor at that level, so rows still sum to 1.
        """
        self._check_unchanged()
        check_number("level", level, 1, whole=True)
        inferred = (block for block, _ in self._infer(documents, document_embeddings))
        ids, _, weights = all_weights(self._results.weights if documents is None else inferred)
        lineage, levels = self.forest_.lineage(), np.array(self.forest_.levels())
        below, kept = np.where(subtrees | (levels == level), weights @ lineage, weights), levels <= (level or np.inf)
        columns = pandas.Index(self.forest_.ids, name="topic")[kept]
        own = getattr(documents, "index", None)
        index = own if isinstance(own, pandas.Index) and list(map(str, own)) == ids else pandas.Index(ids, name="doc")
        return pandas.DataFrame(below[:, kept], index, columns)

    def _prevalence(self) -> Prevalence:
        self._check_unchanged()
        if self._results.prevalence is None:
            raise InputError(
                "the model has no dates or groups; train with date_column or group_column, or use with_metadata"
            )
        return self._results.prevalence

    def prevalence(self) -> pandas.DataFrame:
        """Each topic's share, with its subtree, by period and by group, with a 95% interval: `prevalence.csv`.

        Its `attrs["assumed"]` says for each column what the intervals assume.
        """
        table = self._prevalence().shares.copy()
        table.attrs["assumed"] = dict(self._prevalence().assumed)
        return table

    def differences(self) -> pandas.DataFrame:
        """Each group's share less that of all other documents. Its intervals hold for all topics at once."""
        return self._prevalence().differences.copy()

    def effects(
        self,
        formula: str,
        *,
        contrast: str | Sequence[str] = (),
        predict: str | Sequence[str] = (),
        simultaneous: bool = False,
        metadata: Any = None,
        id_column: Column = None,
        cluster_column: Column = None,
    ) -> pandas.DataFrame:
        """Regress each topic's share, with its subtree, on the documents' columns and any of the table `metadata`.

        The rows are the formula's terms, the differences between the values of each `contrast` column, and the shares
        that are predicted along the `predict` columns. With `simultaneous`, a term's intervals hold for all topics at
        once. `attrs["assumed"]` says what they assume. The formula is run as code, so take none from a stranger.
        """
        fitted = self._effects(formula, metadata, id_column, cluster_column)
        return fitted.table(_listed(contrast), _listed(predict), simultaneous)

    def effects_figure(
        self,
        formula: str,
        *,
        predict: str | Sequence[str] = (),
        topics: Sequence[int] = (),
        metadata: Any = None,
        id_column: Column = None,
        cluster_column: Column = None,
    ) -> "Figure":
        """A matplotlib figure of the shares that `effects` predicts for these topics, or for the largest roots."""
        from itree.report.effects import effects_figure

        return effects_figure(
            self._effects(formula, metadata, id_column, cluster_column), _listed(predict), list(topics)
        )

    def _effects(self, formula: str, metadata: Any, id_column: Column, cluster_column: Column) -> "Effects":
        from itree.topics.effects import Effects  # its libraries take a second to load

        self._check_unchanged()
        return Effects(self._results, formula, _as_table(metadata, id_column), cluster_column)

    def with_metadata(
        self,
        table: Any = None,
        *,
        date_column: Column = None,
        group_column: Column | Sequence[Column] = None,
        cluster_column: Column = None,
        show_column: Column | Sequence[Column] = None,
        id_column: Column = None,
        period: str | None = None,
        day_first: bool | None = None,
    ) -> Self:
        """A copy with these columns of a data frame or a file, joined by id; with no table, of its own documents."""
        self._check_unchanged()
        settings = MetadataSettings(date_column, group_column, cluster_column, period, day_first, show_column)
        return self._changed(
            replace(self._results, given=self._results.given.with_metadata(_as_table(table, id_column), settings))
        )

    def edit(
        self,
        *,
        merge: Sequence[Sequence[int]] = (),
        drop: Sequence[int] = (),
        name: Mapping[int, str] | None = None,
        move: Mapping[int, int | str | None] | None = None,
        split: Mapping[int, int | str] | None = None,
        levels: int | None = None,
        leaves: int | None = None,
        drafted_by: str | None = None,
    ) -> Self:
        """A new model with these changes, by topic id. The first of each `merge` keeps its id.

        A dropped topic's children go to its parent. `move` gives a topic's new parent, or "root". `split` gives a
        topic so many children, or with "auto" as many as its documents support. `levels` and `leaves` join topics until
        so many are left. `drafted_by` marks the names as that language model's.
        """
        given = locals()
        self._check_unchanged()
        return self._edited(self._results, Edits.checked(self.forest_, given))

    def _edited(self, results: TopicResults, edits: Edits) -> Self:
        changed = edited(results, edits, refitter(self._fitted.run))
        return self._changed(changed, {"edit": edits.record(self.forest_)})

    def write_workbook(self, path: PathLike, *, sample_size: int = SAMPLE_SIZE) -> None:
        """Write a new Excel file with the topics, the documents, and a random sample to code."""
        self._check_unchanged()
        write_workbook(Path(path), self._results, sample_size)

    def read_workbook(self, path: PathLike) -> Self:
        """A new model with the names, moves, merges and codes that were entered in this model's workbook."""
        self._check_unchanged()
        edits, coding = read_workbook(Path(path), self._results)
        try:
            return self._edited(replace(self._results, coding=coding), edits)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def accuracy(self) -> pandas.DataFrame:
        """Each category's precision and recall on the coded sample, with 95% intervals: `accuracy.csv`."""
        coding = self._coding()
        return accuracy(self.forest_, self._results.weights, coding)

    def corrected_shares(self) -> pandas.DataFrame:
        """Each category's share, corrected by the coded sample, with a 95% interval: `corrected_shares.csv`."""
        coding = self._coding()
        return corrected_shares(self.forest_, self._results.weights, coding)

    def _coding(self) -> Coding:
        self._check_unchanged()
        if self._results.coding is None:
            raise InputError("the model has no coded sample; code the one in write_workbook, and use read_workbook")
        return self._results.coding

    def draft_names(self, model: str, *, address: str | None = None) -> dict[int, str]:
        """Names for the topics that have none, by id, from a local language model or the one at `address`.

        Read them, and then give them to `edit` as `name`, with `drafted_by`.
        """
        self._check_unchanged()
        return draft_names(self.forest_, self._results.findings, language_model(model, address))

    def update(self, documents: Documents, *, document_embeddings: Any = None, progress: bool = False) -> Self:
        """A new model that also has these documents, their new words, and topics for their new subjects.

        Documents that it has already are left out. Old topics keep their ids, names and edits.
        `metrics_["new_topics"]` has the ids of the new ones.
        """
        self._check_unchanged()
        old, run, embed = self._results, self._fitted.run, self._embedder(document_embeddings)
        with showing_progress(progress), self._placed(run.engine) as engine:
            stream = self._stream(documents).keep()
            say_what_was_read(stream)
            day_first = self.get_params()["day_first"]
            results = updated(old, replace(run, engine=engine), self._weigh, stream, embed, day_first)
        total = sum(len(block.ids) for block in results.weights)
        change = {
            "documents": total - self.metrics_["documents"],
            "new_topics": results.forest.ids[len(old.forest) :],
            "new_words": len(results.forest.vocabulary) - len(old.forest.vocabulary),
        }
        model = self._changed(results, {"update": change})
        model.metrics_ |= {"new_topics": change["new_topics"], "documents": total}
        model._inputs = [*stream._files]
        return model

    def _changed(self, results: TopicResults, change: dict[str, Any] | None = None) -> Self:
        model, run = copy.copy(self), self._fitted.run
        if change:
            run = replace(run, manifest=run.manifest | {"history": [*run.manifest.get("history", []), change]})
        sizes = {"topics": len(results.forest), "words": len(results.forest.vocabulary)}
        sizes["empty_documents"] = sum(int(block.empty.sum()) for block in results.weights)
        model._take(run, results, self.metrics_ | sizes)
        return model


def _as_table(table: Any, id_column: Column) -> Corpus | None:
    if isinstance(table, Corpus | pandas.DataFrame):
        return as_corpus(table, text_column=1, id_column=id_column)
    return None if table is None else read_corpus(table, text_column=1, id_column=id_column, header=True)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
