"""What the topic engines' Python classes share. Each method hands the result to a function of `itree.topics`."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas
import pyarrow
from sklearn.base import TransformerMixin

from itree.data.corpus import Corpus, Stream, as_words
from itree.data.corpus_reader import read_corpus
from itree.data.documents import Documents, as_corpus, as_stream
from itree.data.files import PathLike
from itree.data.tables import Column, TextColumns
from itree.data.text import count_words
from itree.errors import InputError, check_number
from itree.estimators.base import Estimator, like_run
from itree.estimators.saving import finish_fit
from itree.metrics.perplexity import complete_documents
from itree.progress import showing_progress
from itree.topics.applying import Inferred, checked_counts, infer, write_inferred
from itree.topics.documents.decisions import Decided, code_columns
from itree.topics.documents.metadata import MetadataSettings
from itree.topics.documents.weights import all_weights
from itree.topics.engine import TopicEngine
from itree.topics.fitting.preparing import corpus_settings
from itree.topics.fitting.steps import fit_topics
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.opening import open_topics
from itree.topics.result import TopicResult
from itree.topics.statistics.prevalence import Prevalence
from itree.topics.steering.editing import edited
from itree.topics.steering.edits import Edits
from itree.topics.steering.language_models import language_model
from itree.topics.steering.naming import draft_names
from itree.topics.steering.updating import updated
from itree.topics.steering.workbook import SAMPLE_SIZE, write_workbook
from itree.topics.steering.workbook_reading import with_workbook
from itree.training.plan import planned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from itree.topics.statistics.effects import Effects


class TopicModel(TransformerMixin, Estimator[TopicResult]):
    text_column: TextColumns
    id_column: Column
    day_first: bool | None
    codebook: Any

    @property
    def forest_(self) -> TopicForest:
        return self.result_.forest

    @property
    def doc_topics_(self) -> np.ndarray:
        """The training documents' topic weights."""
        return self.result_.all_weights.weights

    @property
    def n_features_in_(self) -> int:
        return len(self.forest_.vocabulary)

    def new_engine(self) -> TopicEngine:
        engine = super().new_engine()
        corpus_settings(self.get_params())
        if self.codebook is not None and not engine.is_default:
            raise InputError("the published models take no codebook; leave out --preset paper or --model hlda")
        return engine

    def _stream(self, documents: Documents, **reading: Any) -> Stream:
        columns = {"text_column": self.text_column, "id_column": self.id_column}
        return as_stream(documents, **reading | {name: each for name, each in columns.items() if each is not None})

    def fit(
        self,
        documents: Documents,
        y: object = None,
        *,
        vocabulary: Sequence[str] | None = None,
        text_column: TextColumns = None,
        test: Documents | None = None,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        """Train on texts, token lists, a data frame, counts whose columns `vocabulary` names, a path, or a `Corpus`.

        `text_column` sets the model's parameter of that name. `test` documents are scored at the end. With `run`,
        checkpoints and results go to that folder, and `resume` goes on from it. `y` is never read.
        """
        if text_column is not None:
            self.text_column = text_column
        with planned(self, run, resume, overwrite, progress) as plan:
            stream = self._stream(documents, **plan.reading).keep()
            stream.vocabulary = stream.vocabulary if vocabulary is None else as_words(vocabulary)
            self.result_ = fit_topics(plan, stream, None if test is None else self._stream(test, **plan.reading))
            finish_fit(self.result_)
        return self

    @classmethod
    def load(cls, run: PathLike, **hardware: Any) -> Self:
        """Open a finished run. nFNTM takes a `device`, whichever it was trained on."""
        model = like_run(cls(**hardware), Path(run))
        model.result_ = open_topics(Path(run), **hardware)
        assert model.result_.weigh  # so that a damaged checkpoint is refused now
        return model

    def new_stream(self, documents: Documents) -> Stream:
        """Further documents, read by this model's columns."""
        known, stream = self.forest_.vocabulary, self._stream(documents)
        return (
            checked_counts(stream, known, type(self).__name__) if len(getattr(documents, "shape", ())) == 2 else stream
        )

    def _infer(self, documents: Documents, embeddings: Any) -> Iterator[Inferred]:
        return infer(self.result_, self.new_stream(documents), embeddings)

    def fit_transform(self, X: Documents, y: object = None, **options: Any) -> np.ndarray:
        """`fit`, and then `doc_topics_`. The documents are read once."""
        return self.fit(X, y, **options).doc_topics_.copy()

    def transform(self, X: Documents, *, document_embeddings: Any = None) -> np.ndarray:
        """Each document's topic weights, with a column for each of `forest_.ids`. Rows sum to 1.

        A model that was trained with an array of `document_embeddings` needs those of these documents.
        """
        return all_weights(each.block for each in self._infer(X, document_embeddings)).weights

    def score(self, documents: Documents, y: object = None) -> float:
        """The log probability a word of half of each document, given the other half. Higher is better.

        It is minus the log of the perplexity, and is comparable between models that have the same vocabulary.
        """
        forest = self.forest_
        counts = count_words(self.new_stream(documents).whole(), forest.vocabulary)
        if (perplexity := complete_documents(forest.distributions().astype(float), counts)[0]) is None:
            raise InputError("the documents have too few known words to score; give more")
        return -float(np.log(perplexity))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The topics' ids, which head the columns of `transform`."""
        return np.array(list(map(str, self.forest_.ids)), object)

    def write_doc_topics(self, documents: Documents, path: PathLike, *, document_embeddings: Any = None) -> None:
        """Write what `transform` gives as a table like `doc_topics.csv`, in constant memory.

        Beside it, `NAME.paths.csv` is like `doc_paths.csv`, with each document's share of `unknown` words and `misfit`.
        """
        write_inferred(self.result_, self.new_stream(documents), Path(path), document_embeddings)

    def paths(self, documents: Documents, *, document_embeddings: Any = None) -> pandas.DataFrame:
        """Each document's main path, as in `NAME.paths.csv`. One that is like none of the run's has no `topic`."""
        tables = [
            pyarrow.table(each.path_columns(self.forest_)) for each in self._infer(documents, document_embeddings)
        ]
        table = pyarrow.concat_tables(tables, promote_options="default").to_pandas()
        return table.astype({"topic": "Int64"}).set_index("doc")

    def draw(self) -> str:
        """The forest as the commands print it: each topic's id, share, number of documents and words."""
        return self.result_.draw()

    def topics(self) -> pandas.DataFrame:
        """A row for each topic, by its id: name, parent, level, own and subtree share, words, summary and support."""
        return self.forest_.table()

    def find(self, query: str, count: int = 5) -> pandas.DataFrame:
        """The rows of `topics` that best fit some words, the best first."""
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
        check_number("level", level, 1, whole=True)
        if documents is None:
            ids, _, weights, _ = self.result_.all_weights
        else:
            ids, _, weights, _ = all_weights(each.block for each in self._infer(documents, document_embeddings))
        lineage, levels = self.forest_.lineage(), np.array(self.forest_.levels())
        below, kept = np.where(subtrees | (levels == level), weights @ lineage, weights), levels <= (level or np.inf)
        columns = pandas.Index(self.forest_.ids, name="topic")[kept]
        own = getattr(documents, "index", None)
        index = own if isinstance(own, pandas.Index) and list(map(str, own)) == ids else pandas.Index(ids, name="doc")
        return pandas.DataFrame(below[:, kept], index, columns)

    def _prevalence(self) -> Prevalence:
        if self.result_.prevalence is None:
            raise InputError(
                "the model has no dates or groups; train with date_column or group_column, or use with_metadata"
            )
        return self.result_.prevalence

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
        from itree.topics.statistics.effects import Effects  # its libraries take a second to load

        return Effects(self.result_, formula, _as_table(metadata, id_column), cluster_column)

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
        settings = MetadataSettings(date_column, group_column, cluster_column, period, day_first, show_column)
        return self._with(
            replace(self.result_, given=self.result_.given.with_metadata(_as_table(table, id_column), settings))
        )

    def edit(
        self,
        *,
        merge: Sequence[Sequence[int]] = (),
        drop: Sequence[int] = (),
        name: Mapping[int, str] | None = None,
        move: Mapping[int, int | str | None] | None = None,
        split: Mapping[int, int | str] | None = None,
        group: Mapping[str, Sequence[int]] | None = None,
        code: Mapping[Any, Sequence[int | str] | int | str] | None = None,
        levels: int | None = None,
        leaves: int | None = None,
        drafted_by: str | None = None,
    ) -> Self:
        """A new model with these changes, by topic id. The first of each `merge` keeps its id.

        A dropped topic's children go to its parent. `move` gives a topic's new parent, or "root". `split` gives a
        topic so many children, or with "auto" as many as its documents support. `levels` and `leaves` join topics until
        so many are left. `group` makes a named parent. `code` gives documents, by id, their topics, and the others are
        placed anew. `drafted_by` marks the names as that language model's.
        """
        given = locals()
        return self._with(edited(self.result_, Edits.checked(self.result_, given)))

    def write_workbook(self, path: PathLike, *, sample_size: int = SAMPLE_SIZE) -> None:
        """Write a new Excel file with the topics, the documents, and a random sample to code."""
        write_workbook(Path(path), self.result_, sample_size)

    def read_workbook(self, path: PathLike) -> Self:
        """A new model with the names, moves, merges and codes that were entered in this model's workbook."""
        return self._with(with_workbook(self.result_, Path(path)))

    def accuracy(self) -> pandas.DataFrame:
        """Each category's precision and recall on the coded sample, with 95% intervals: `accuracy.csv`."""
        return self._sample_scores()["accuracy"]

    def corrected_shares(self) -> pandas.DataFrame:
        """Each category's share, corrected by the coded sample, with a 95% interval: `corrected_shares.csv`."""
        return self._sample_scores()["corrected_shares"]

    def _sample_scores(self) -> dict[str, pandas.DataFrame]:
        if not (scores := self.result_.sample_scores()):
            raise InputError("the model has no coded sample; code the one in write_workbook, and use read_workbook")
        return scores

    def codes(self, documents: Documents | None = None, *, document_embeddings: Any = None) -> pandas.DataFrame:
        """The codes of these documents, or of the training ones: `by` whom, and 0 or 1 for each topic id."""
        decided = self.result_.decided
        if documents is not None:
            decided = Decided(self.forest_, [each.passages for each in self._infer(documents, document_embeddings)], {})
        table = pandas.concat(pandas.DataFrame(code_columns(self.forest_, *each)) for each in decided.codes())
        return table.set_index("doc").set_axis(["by", *self.forest_.ids], axis=1)

    def to_review(self, count: int = 100) -> pandas.DataFrame:
        """The documents that are most worth coding next, by id, and `why`."""
        check_number("count", count, 1, whole=True)
        return self.result_.review[:count].set_index("doc")

    def draft_names(self, model: str, *, address: str | None = None) -> dict[int, str]:
        """Names for the topics that have none, by id, from a local language model or the one at `address`.

        Read them, and then give them to `edit` as `name`, with `drafted_by`.
        """
        return draft_names(self.forest_, self.result_.findings, language_model(model, address))

    def update(self, documents: Documents, *, document_embeddings: Any = None, progress: bool = False) -> Self:
        """A new model that also has these documents, their new words, and topics for their new subjects.

        Documents that it has already are left out. Old topics keep their ids, names and edits.
        `metrics_["new_topics"]` has the ids of the new ones.
        """
        with showing_progress(progress):
            return self._with(updated(self.result_, self._stream(documents), document_embeddings, self.day_first))

    def _with(self, result: TopicResult) -> Self:
        model = copy.copy(self)
        model.result_ = result
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags


def _as_table(table: Any, id_column: Column) -> Corpus | None:
    if isinstance(table, Corpus | pandas.DataFrame):
        return as_corpus(table, text_column=1, id_column=id_column)
    return None if table is None else read_corpus(table, text_column=1, id_column=id_column, header=True)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
