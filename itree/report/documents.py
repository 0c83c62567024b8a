"""A topic run's documents as its page reads them: the first ones in the page, and the rest in scripts beside it.

A *row* has a document's id, its main topic, the weight of its main path and of each subtree on that path, its heaviest
topics with their weights, its dates and groups, if it was cut each passage's start, end and topic, and any codes that a
person gave it. Weights are in thousandths.
In place of a topic, an empty one has minus its reason.
Those in the page also have an opening, and the cells of the columns that the user asked to show.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.writing import writing
from itree.progress import tracked
from itree.report.pages import shown
from itree.store.files import REPORT_FILES
from itree.topics.documents.blocks import DocumentBlock, with_rows
from itree.topics.documents.weights import DECIMALS, main_topics
from itree.topics.result import TopicResult

_PAGE_BYTES = 6_000_000  # the page has rows until they take so much
_FILE_CHARACTERS = 2_000_000  # about, in a file of texts
_MOST_WEIGHTS, _LEAST_WEIGHT = 20, 0.005  # of a row


def _thousandths(weights: np.ndarray) -> list[Any]:
    return (1000 * weights).round().astype(int).tolist()


def _heaviest(ids: np.ndarray, weights: np.ndarray) -> list[list[tuple[int, int]]]:
    """For each document, pairs of a topic and its weight."""
    order = np.argsort(-weights, 1, kind="stable")[:, :_MOST_WEIGHTS]
    is_shown = (top := np.take_along_axis(weights, order, 1)) >= _LEAST_WEIGHT
    pairs = list(zip(ids[order[is_shown]].tolist(), _thousandths(top[is_shown]), strict=True))
    return [pairs[low:high] for low, high in pairwise([0, *is_shown.sum(1).cumsum().tolist()])]


class PageDocuments:
    def __init__(self, result: TopicResult, divisions: list[dict[str, Any]], identity: str) -> None:
        """`identity` ties the files to the page."""
        self._result, self._given, self._identity = result, result.given, identity
        metadata, self._codes = result.given.metadata, []
        for division in divisions:
            assert metadata
            names, codes = metadata.divisions()[division["by"]]
            place = {value: at for at, value in enumerate(division["values"])}
            self._codes.append(np.array([*(place.get(name, -1) for name in names), -1], np.int16)[codes])

        kinds, self._count = set(), 0
        self.typical = dict.fromkeys(
            (each["doc"] for topic in result.findings.topics for each in topic["documents"]), -1
        )
        for block in self._given.documents:
            kinds.add("counts" if block.texts is None else "excerpts" if block.counts is None else "texts")
            self.typical |= {key: self._count + at for at, key in enumerate(block.ids) if self.typical.get(key) == -1}
            self._count += len(block.ids)
        self._kind = "none" if self._given.no_texts else "excerpts" if "excerpts" in kinds else max(kinds)
        self._columns = metadata.on_the_page() if metadata else []

    def for_page(self, run: Path | None) -> dict[str, Any]:
        """Given the `run` that the page is for, it also writes the files there."""
        tokenizer, first = self._given.vocabulary.tokenizer, list(self._first_rows())
        starts = []
        if run and len(first) < self._count:
            self._write(run, "rows", (rows[max(len(first) - span.start, 0) :] for _, span, rows in self._rows()))
        if run and not self._given.no_texts:
            starts = self._write_texts(run)
        return {
            "count": self._count,
            "kind": self._kind,
            "columns": self._columns,
            "rows": first,
            "folder": REPORT_FILES if run else None,
            "starts": starts,
            "tokenized": tokenizer.tokenized,
            "locale": "tr" if "tr" in tokenizer.languages else "en",
        }

    def _rows(self) -> Iterator[tuple[DocumentBlock, slice, list[list[Any]]]]:
        forest = self._result.forest
        lineage, levels = forest.lineage(), np.array(forest.levels())
        paths = np.argsort(np.where(lineage, levels, levels.max() + 1), axis=1)[:, : levels.max()]
        ids, result, decided = np.array(forest.ids), self._result, self._result.decided.decisions
        for (block, span), weighed, cut in zip(
            with_rows(self._given.documents), result.weights, result.passage_weights, strict=True
        ):
            weights = weighed.weights.round(DECIMALS)
            main, fits = main_topics(forest, weights)
            thousandths = _thousandths(np.take_along_axis(weights @ lineage, paths[main], 1))
            topics = np.where(weighed.empty, -weighed.reasons.astype(int), ids[main]).tolist()
            values = np.array([codes[span] for codes in self._codes]).reshape(-1, len(main)).T.tolist()
            passages: list[Any] = [0] * len(main)
            if cut.cuts:
                own = np.where(cut.empty, -1, ids[main_topics(forest, cut.weights.round(DECIMALS))[0]])
                by_document = np.split(np.c_[cut.cuts.spans, own], cut.cuts.firsts[1:])
                passages = [each.tolist() if len(each) > 1 else 0 for each in by_document]
            on_path = [path[:level] for path, level in zip(thousandths, levels[main].tolist(), strict=True)]
            codes = [ids[list(decided[row])].tolist() if row in decided else 0 for row in range(span.start, span.stop)]
            heaviest = _heaviest(ids, weights * ~weighed.empty[:, None])
            columns = block.ids, topics, _thousandths(fits), on_path, heaviest, values, passages, codes
            yield block, span, list(map(list, zip(*columns, strict=True)))

    def _first_rows(self) -> Iterator[list[Any]]:
        size = 0
        for block, span, rows in self._rows():
            for at, (row, cells) in enumerate(zip(rows, self._cells(span), strict=True)):
                opening = "" if self._given.no_texts else block.opening(at, self._given.vocabulary)
                row += opening, list(map(shown, cells))
                if (size := size + len(str(row).encode())) > _PAGE_BYTES:
                    return
                yield row

    def _cells(self, span: slice) -> list[tuple[str, ...]]:
        table = self._given.metadata.table if self._given.metadata else {}
        columns = [table[name].iloc[span].tolist() for name in self._columns]
        return list(zip(*columns, strict=True)) or [()] * (span.stop - span.start)

    def _write_texts(self, run: Path) -> list[int]:
        """Returns each file's first document."""
        starts, lemmas_in = list[int](), lru_cache(200_000)(self._lemmas_in)
        for block, span in with_rows(tracked(self._given.documents, "writing the page's texts")):
            texts, cells = self._texts(block), self._cells(span)
            file_of = np.cumsum([len(text) + 20 for text in texts]) // _FILE_CHARACTERS
            for low, high in pairwise([*np.flatnonzero(np.diff(file_of, prepend=-1)).tolist(), len(texts)]):
                pieces = set(" ".join(texts[low:high]).split()) if self._given.vocabulary.tokenizer.lemmas else ()
                lemmas = sorted(set(chain.from_iterable(map(lemmas_in, pieces))))
                content = {"texts": texts[low:high], "cells": cells[low:high], "lemmas": lemmas}
                self._write(run, f"texts_{len(starts)}", [content])
                starts.append(span.start + low)
        return starts

    def _texts(self, block: DocumentBlock) -> list[str]:
        if block.texts is not None or block.counts is None:
            return block.texts or [""] * len(block.ids)
        words, counts, texts = self._given.vocabulary, block.counts, []
        for low, high in pairwise(counts.indptr.tolist()):
            own = sorted(
                zip(counts.data[low:high].tolist(), counts.indices[low:high].tolist(), strict=True), reverse=True
            )
            texts.append(" ".join(words[word] if count == 1 else f"{words[word]} ×{count:g}" for count, word in own))
        return texts

    def _lemmas_in(self, piece: str) -> list[tuple[str, str]]:
        """The forms that were counted under another word, which the page could not work out."""
        tokenizer = self._given.vocabulary.tokenizer
        pairs = zip(replace(tokenizer, lemmas=False).words(piece), tokenizer.words(piece), strict=True)
        return [(form, lemma) for form, lemma in pairs if form != lemma]

    def _write(self, run: Path, name: str, contents: Iterable[Any]) -> None:
        with writing(run / REPORT_FILES / f"{name}.js") as file:
            for content in contents:
                arguments = json.dumps([self._identity, name, content], ensure_ascii=False, separators=(",", ":"))
                file.write(f"receive(...{arguments});\n")
