"""What an analyst does with a fitted topic model: tables, trends, corrections and new documents."""

import copy
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas

from itree.data.corpus import Corpus, Stream, say_what_was_read
from itree.data.corpus_reader import read_corpus
from itree.data.documents import Documents, as_corpus, is_empty
from itree.data.files import protect_inputs, write_json
from itree.data.spool import Spool, stacked_counts
from itree.data.tables import Column, fold
from itree.data.text import TextSettings, WordCounter, training_counts
from itree.engines import TOPICS
from itree.errors import InputError, check_number
from itree.estimators.topics import TopicEstimator
from itree.progress import showing_progress
from itree.settings import chosen
from itree.store.checkpoints import Checkpoint
from itree.store.files import MANIFEST, run_files
from itree.store.folder import locked
from itree.store.manifest import read_manifest
from itree.topics import reading, updates
from itree.topics.doc_topics import all_weights
from itree.topics.edits import Edits, edited
from itree.topics.embedding import embed_all
from itree.topics.engine import TrainingCounts
from itree.topics.forest import TopicForest
from itree.topics.metadata import Metadata, MetadataSettings, joined_by_id
from itree.topics.prevalence import Prevalence
from itree.topics.results import METADATA_FILES, TopicResults
from itree.topics.summaries import summarise
from itree.topics.weighing import Weigher, misfits
from itree.training.fit import Execution, fit

_LEAST_TO_LEARN_FROM = 10  # documents that fit badly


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
        inferred = (block for block, _ in self._infer(documents, None, document_embeddings))
        ids, _, weights = all_weights(self._results.documents if documents is None else inferred)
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
        """Each topic's share, with its subtree, by period and by group, with a 95% interval: `prevalence.csv`."""
        return self._prevalence().shares.copy()

    def differences(self) -> pandas.DataFrame:
        """Each group's share less that of all other documents. Its intervals hold for all topics at once."""
        return self._prevalence().differences.copy()

    def with_metadata(
        self,
        table: Any = None,
        *,
        date_column: Column = None,
        group_column: Column | Sequence[Column] = None,
        cluster_column: Column = None,
        id_column: Column = None,
        period: str | None = None,
        day_first: bool | None = None,
    ) -> Self:
        """A copy with these columns of a data frame or a file, joined by id. With no table, only `period` changes."""
        self._check_unchanged()
        settings = MetadataSettings(date_column, group_column, cluster_column, period, day_first)
        metadata = self._results.metadata or Metadata.blank(self.metrics_["documents"])
        if (table is None) != (not settings.wanted()):
            raise InputError(
                "metadata needs a table and its columns; give --metadata with --date-column or --group-column"
            )
        if table is not None:
            is_file = not isinstance(table, Corpus | pandas.DataFrame)
            rows = (
                read_corpus(table, text_column=1, id_column=id_column, header=True)
                if is_file
                else as_corpus(table, 1, id_column)
            )
            ids = [key for block in self._results.documents for key in block.ids]
            metadata = metadata.beside(Metadata.gather([joined_by_id(rows, ids)], settings))
        if period is not None and not metadata.date:
            raise InputError("the run has no dates to divide into periods; give --metadata with --date-column")
        return self._derived(
            replace(self._results, metadata=(metadata.with_period(period) if period else metadata) or None)
        )

    def _write_metadata(self, folder: Path, inputs: Sequence[Path]) -> None:
        """Into the run that this model came from, whose other files stay as they are."""
        with locked(folder):
            manifest = read_manifest(folder)
            added = [name for name in METADATA_FILES if name not in manifest["files"]]
            protect_inputs([folder / name for name in METADATA_FILES], inputs)
            if taken := [name for name in added if (folder / name).exists()]:
                raise InputError(f"{folder / taken[0]}: not the run's own file, and would be replaced; move it")
            write_json(folder / MANIFEST, manifest | {"files": manifest["files"] + added})
            self._results.save_metadata(folder)

    def edit(
        self,
        *,
        merge: Sequence[Sequence[int]] = (),
        drop: Sequence[int] = (),
        name: Mapping[int, str] | None = None,
        move: Mapping[int, int | str | None] | None = None,
    ) -> Self:
        """A new model with these changes, by topic id. The first of each `merge` keeps its id.

        A dropped topic's children go to its parent. `move` gives a topic's new parent, or "root".
        """
        self._check_unchanged()
        edits = Edits.checked(self.forest_, merge, drop, {} if name is None else name, {} if move is None else move)
        return self._derived(
            edited(self._results, edits),
            {"edit": edits.record(self.forest_)},
            bool(edits.merge or edits.drop or edits.move),
        )

    def _derived(
        self, results: TopicResults, change: dict[str, Any] | None = None, outdates_scores: bool = False
    ) -> Self:
        model, run = copy.copy(self), self._fitted.run
        files = run_files(TOPICS, len(run.checkpoints), results.extra_files())
        manifest = (
            run.manifest
            | {"files": files}
            | ({"history": [*run.manifest.get("history", []), change]} if change else {})
        )
        stale = ("train", "test", "nodes", "sticks") if outdates_scores else ()
        metrics = {name: value for name, value in self.metrics_.items() if name not in stale}
        metrics |= {"topics": len(results.forest), "words": len(results.forest.vocabulary)}
        model._take(replace(run, manifest=manifest), results, metrics, self._named)
        return model

    def update(self, documents: Documents, *, document_embeddings: Any = None, progress: bool = False) -> Self:
        """A new model that also has these documents, their new words, and topics for their new subjects.

        Old topics keep their ids, names and edits. `metrics_["new_topics"]` has the ids of the new ones.
        """
        self._check_unchanged()
        with showing_progress(progress):
            stream, old = self._stream(documents).keep(), self._results
            say_what_was_read(stream)
            metadata = Metadata.gather(stream, self._metadata_like(old.metadata, next(iter(stream))))
            data, misfit = self._extended_counts(stream, document_embeddings)
            found, part, new = self._new_subjects(data, misfit, progress)
            forest, parts = (
                updates.grafted(old.forest, data.vocabulary, found, new),
                old.parts + [part] * bool(len(new)),
            )
            engine: Any = self._fitted.run.engine
            weigh = Weigher(forest, [*self._weigh.parts, *map(engine.inference, parts[len(old.parts) :])])
            blocks = ((counts, *weigh(counts, embedded)) for _, counts, embedded in reading.with_rows(stream, data))
            trained = self.metrics_["documents"] - self.metrics_["empty_documents"]
            updates.admit_words(forest, old.forest, trained, ((c[~empty], w[~empty]) for c, empty, w in blocks))
            results = _followed_by(
                old, reading.gather_results(Weigher(forest, weigh.parts), stream, data), self.metrics_["documents"]
            )
        results.metadata = (old.metadata or Metadata.blank(self.metrics_["documents"])).followed_by(metadata) or None
        results.parts, results.embedding, added = parts, old.embedding, forest.ids[len(old.forest) :]
        change = {
            "documents": len(stream),
            "new_topics": added,
            "new_words": len(forest.vocabulary) - len(old.forest.vocabulary),
        }
        model = self._derived(results, {"update": change}, outdates_scores=True)
        model.metrics_ |= {"new_topics": added, "documents": self.metrics_["documents"] + len(stream)}
        model.metrics_["empty_documents"] += int(is_empty(data.counts).sum())
        model._inputs = [*stream._files]
        return model

    def _metadata_like(self, old: Metadata | None, block: Corpus) -> MetadataSettings:
        """The columns of the old documents, as far as the new ones have them."""
        if old is None:
            return MetadataSettings()
        names = {*map(fold, block.columns), *["label"] * bool(block.labels)}
        for name in (name for name in old.table if fold(name) not in names):
            logging.getLogger(__name__).warning(
                f"{block.source} has no column {name!r}, so its documents have no such value."
            )
        date, cluster = (name if name and fold(name) in names else None for name in (old.date, old.cluster))
        groups = [name for name in old.groups if fold(name) in names]
        return MetadataSettings(date, groups, cluster, day_first=self.get_params()["day_first"])

    def _extended_counts(self, stream: Stream, source: Any) -> tuple[TrainingCounts, np.ndarray]:
        """The documents over the old words and their own frequent ones, and how badly the old topics fit each."""
        forest, settings = self.forest_, TextSettings(**chosen(TextSettings, self._fitted.run.manifest["settings"]))
        vocabulary, known = forest.vocabulary, set(forest.vocabulary)
        if next(iter(stream)).texts is None:
            vocabulary = vocabulary + [word for word in stream.vocabulary or () if word not in known]
        elif len(stream) >= _LEAST_TO_LEARN_FROM:
            # New documents may all be about one new thing, so only the whole corpus tells which words are too common.
            most = min((settings.max_df or 0.5) * (1 + self.metrics_["documents"] / len(stream)), 1)
            frequent = training_counts(
                stream, replace(settings, max_df=most, min_df=settings.min_df or 3), forest._tokenizer, least=0
            )
            common = self.metrics_.get("dropped", {}).get("max_df", ())
            vocabulary = vocabulary + [word for word in frequent.vocabulary if word not in known and word not in common]
        embed, count, count_old = (
            self._embedder(source),
            WordCounter(vocabulary, forest._tokenizer),
            WordCounter(forest.vocabulary, forest._tokenizer),
        )
        counts = stacked_counts((count(block)[0] for block in stream), len(vocabulary))
        if not counts.nnz:
            raise InputError(
                f"{stream.source}: no document has a word to learn from; check the text column and the language"
            )
        data, fits = TrainingCounts(counts, vocabulary, embed_all(stream, embed) if embed else None), []
        for block, _, embedded in reading.with_rows(stream, data):
            own, unknown = count_old(block)
            fits.append(self._weigh.fits(own, self._weigh(own, embedded)[1], unknown))
        return data, misfits(np.concatenate(fits), self._results.fits)

    def _new_subjects(
        self, data: TrainingCounts, misfit: np.ndarray, progress: bool
    ) -> tuple[TopicForest | None, Any, np.ndarray]:
        """A model of the documents that fit poorly, its checkpoint, and its topics that are new."""
        run, filled = self._fitted.run, ~is_empty(data.counts)
        if (filled & ~(misfit < updates.BAD_FIT)).sum() < _LEAST_TO_LEARN_FROM:
            return None, None, np.zeros(0, int)
        rows = np.flatnonzero(filled & ~(misfit < updates.POOR_FIT))
        poor = TrainingCounts(
            data.counts[rows], data.vocabulary, None if data.embeddings is None else data.embeddings[rows]
        )
        engine: Any = run.engine
        manifest = run.manifest | {"settings": run.manifest["settings"] | {"chains": 1}}
        with self._placed(engine) as placed, fit(placed, poor, manifest, Execution(progress=progress)) as finished:
            checkpoint: Checkpoint = finished.checkpoints[0]
        found = engine.result(poor, checkpoint).forest
        weights = Weigher(found, [engine.inference(checkpoint)])(poor.counts, poor.embeddings)[1]
        return found, checkpoint, updates.new_topics(self.forest_, found, weights, misfit[rows])


def _followed_by(old: TopicResults, new: TopicResults, old_documents: int) -> TopicResults:
    """Old documents keep their weights, and have none on new topics."""
    forest, added = new.forest, len(new.forest) - len(old.forest)
    earlier = (block._replace(weights=np.pad(block.weights, ((0, 0), (0, added)))) for block in old.documents)
    if old.forest._holders is not None and forest._holders is not None:
        forest._holders[: len(old.forest), : len(old.forest.vocabulary)] += old.forest._holders[:, :-1]
        forest._holders[: len(old.forest), -1] += old.forest._holders[:, -1]
        forest._summaries = summarise(forest, forest._holders)
    forest._summaries = [
        *map(old.forest.summary, range(len(old.forest))),
        *(forest._summaries or [])[len(old.forest) :],
    ]
    openings = old.openings + new.openings * (len(old.openings) == old_documents)
    evidence = old.evidence + new.evidence[len(old.forest) :]
    return TopicResults(forest, Spool(chain(earlier, new.documents)), evidence, openings, old.fits or new.fits)
