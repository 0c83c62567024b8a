"""`Parser`, the Python interface."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from itree.classes.labels import tag_name
from itree.classes.result import TreeResult, read_settings
from itree.data.files import PathLike
from itree.data.surface import well_formed
from itree.data.treebank import (
    DEPREL,
    DEPS,
    FEATS,
    HEAD,
    INFERRED,
    LEMMA,
    NO_HEAD,
    TAG_COLUMNS,
    UPOS,
    XPOS,
    Sentence,
    Treebank,
    sentence_starts,
)
from itree.data.treebank_reader import Trees, as_treebank, only_sentences, read_treebank, tree_fault
from itree.errors import InputError, check_number
from itree.metrics.attachment import attachment_scores
from itree.parsing.annotator import BLOCK, Annotation, Given
from itree.parsing.model import TooLong
from itree.parsing.picking import picked
from itree.parsing.pipeline import Pipeline
from itree.parsing.raw_text import read_raw, split_texts, untokenised_word, warn_if_untokenised
from itree.parsing.words import Words
from itree.progress import showing_progress, tracked
from itree.store.files import TAGGED, result_file
from itree.store.manifest import read_manifest
from itree.store.migrations import FORMAT

MAX_SENTENCE_LENGTH = 1000
_MOST_THREADS, _LONGEST_IN_THREADS = 4, 200
_ANALYSIS_COLUMNS = UPOS, XPOS, FEATS
_log = logging.getLogger(__name__)


class Parser:
    """A dependency parser, estimated from a finished run of `itree-sample`.

    `unsplit` ignores the run's subclasses. `use_tags` parses with the input's tags instead of choosing them. Without
    `prune` the split grammars see every arc, which is many times slower. `generative` leaves tags and heads to the
    grammar alone, as a run of `--preset paper` does by default.
    """

    def __init__(
        self,
        run: PathLike,
        *,
        unsplit: bool = False,
        use_tags: bool = False,
        prune: bool = True,
        generative: bool | None = None,
    ) -> None:
        folder = Path(run)
        settings = read_settings(folder)
        self.unsplit, self.use_tags, self.prune = unsplit, use_tags, prune
        self.generative = settings["preset"] == "paper" if generative is None else generative
        self._folder, self._split = folder, settings["split_tags"]
        if settings["emissions"] not in ("types", "tokens"):
            raise InputError(f"{run}: its classes emit numbers, so it cannot parse; give a run on words")
        if (unsplit or use_tags) and not self._split:
            raise InputError(f"{run}: its tags were not split, which --unsplit and --use-tags need; see --split-tags")

        is_usual = self._split and not unsplit and self.generative == (settings["preset"] == "paper")
        pipeline = Pipeline.stored(folder) if is_usual else None
        if pipeline is None:
            trained = TreeResult.load(folder)
            if any(sentence.fault for sentence in trained.sentences):
                raise InputError(f"{run}: its sentences are not all trees; train on trees, without --sequence")
            if is_usual:
                remedy = "itree report" if read_manifest(folder)["format"] == FORMAT else "itree-sample --resume"
                _log.info(f"Estimating the parser, which `{remedy}` would store in the run.")
            pipeline = Pipeline(trained, unsplit, self.generative)
        self._annotator, self._splitter = pipeline.annotator, pipeline.splitter

    def split(self, text: str, *, lines: bool = False) -> Treebank:
        """Running text as sentences of words, split as the training treebank's are. Blank lines end paragraphs.

        With `lines`, each line is one sentence.
        """
        return split_texts(self._splitter, [("the text", text.splitlines())], lines)

    def read(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        raw: bool | None = None,
        lines: bool = False,
        encoding: str = "utf-8",
    ) -> Treebank:
        """Treebanks or tokenised text; or with `raw` or `lines`, running text. By default the words tell which."""
        if raw or lines:
            return read_raw(self._splitter, paths, lines, encoding)
        treebank = read_treebank(paths, encoding=encoding)
        if raw is None and untokenised_word(treebank, self._known_words()):
            return read_raw(self._splitter, paths, False, encoding)
        return treebank

    def _known_words(self) -> set[str]:
        return set(self._annotator.drafter.model.entries.vocabulary)

    def parse(
        self,
        sentences: Trees,
        *,
        raw: bool = False,
        lines: bool = False,
        retag: bool = False,
        keep_heads: bool = False,
        progress: bool = False,
    ) -> Treebank:
        """The input with predicted heads and relations, and with `Class`, `HeadProb` and `TagProb` in MISC.

        Its own lemmas, tags and features are kept, unless `retag`, and those that it lacks are predicted. With
        `keep_heads`, so are its heads and relations. With `raw`, the input is files of running text; with `lines` too,
        each of their lines is one sentence.
        """
        if (raw or lines) and not isinstance(sentences, Treebank):
            sentences = self.read(sentences, raw=True, lines=lines)
        treebank = as_treebank(sentences)
        for sentence in treebank.sentences:
            if len(sentence) > MAX_SENTENCE_LENGTH:
                raise _too_long(sentence, f"over {MAX_SENTENCE_LENGTH:,} words")
        if self.use_tags and self._split not in treebank.filled_tag_columns():
            raise InputError(f"{treebank.sentences[0].file}: no {self._split.upper()} tags; leave out --use-tags")
        if not (raw or lines):
            warn_if_untokenised(treebank, self._known_words(), self._splitter)

        words = Words.of(treebank.words, sentence_starts(treebank.sentences), self._annotator.text)
        given = Given(self._given_tags(treebank), *_kept_arcs(treebank, keep_heads))
        blocks = [np.arange(at.start, at.stop) for at in words.blocks(BLOCK)]

        def annotate(block: np.ndarray) -> Annotation:
            try:
                return self._annotator(words[block], Given._make(each[block] for each in given), self.prune)
            except TooLong as error:
                sentence = treebank.sentences[words.first[: block[error.args[0]]].sum()]
                raise _too_long(sentence, "too long to weigh") from None

        # Long sentences take much memory and time, so they go one at a time, where Ctrl-C reaches them.
        is_light = self.prune and max(map(len, treebank.sentences)) <= _LONGEST_IN_THREADS
        with showing_progress(progress), ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as pool:
            done = pool.map(annotate, blocks) if is_light else map(annotate, blocks)
            try:
                parts = [next(done) for _ in tracked(blocks, "parsing", len(words))]
            finally:
                pool.shutdown(cancel_futures=True)
        annotation = Annotation._make(map(np.concatenate, zip(*parts, strict=True)))
        return self._annotated(well_formed(treebank), words, annotation, retag, given.heads >= 0)

    def pick(self, sentences: Trees, count: int = 100, *, progress: bool = False) -> Treebank:
        """Those that are most worth correcting, parsed, and the best first. The run's own sentences are left out."""
        check_number("the number of sentences", count, 1, whole=True)
        trained = read_treebank(result_file(self._folder, TAGGED))
        parsed = self.parse(sentences, progress=progress)
        if not (chosen := picked(parsed, count, set(map(trained.words_of, trained.sentences)))):
            raise InputError(f"{parsed.sentences[0].file}: the run was trained on all its sentences; give other text")
        return only_sentences(parsed, chosen)

    def score(self, gold: Trees) -> dict[str, float | None]:
        """Parse the words of these trees, and give the attachment scores that `itree eval` would."""
        treebank = as_treebank(gold)
        return attachment_scores(treebank, self.parse(treebank, retag=not self.use_tags))

    def _given_tags(self, treebank: Treebank) -> np.ndarray:
        """0 for a tag that training did not have."""
        if not self.use_tags:
            return np.zeros(len(treebank.words), int)
        analyses, column = self._annotator.analyses, TAG_COLUMNS.index(self._split)
        number = {cells[column]: tag for tag, cells in zip(analyses.tag, analyses.columns, strict=True)}
        tags = treebank.tags(self._split)
        if unknown := sorted(set(tags) - {"_", *number}):
            shown = ", ".join(unknown[:8]) + " …" * (len(unknown) > 8)
            _log.warning(f"The parser chooses for itself where the input has tags that training lacked: {shown}")
        return np.array([number.get(tag, 0) for tag in tags])

    def _annotated(
        self, treebank: Treebank, words: Words, found: Annotation, retag: bool, has_head: np.ndarray
    ) -> Treebank:
        annotator, kept = self._annotator, np.full((len(words), FEATS + 1), "_", object)
        for column in () if retag else (LEMMA, *_ANALYSIS_COLUMNS):
            kept[:, column] = list(treebank.column(column))
        analyses = annotator.fitted_to(kept[:, _ANALYSIS_COLUMNS], words, found.analyses)
        predicted = np.full_like(kept, "_")
        predicted[:, _ANALYSIS_COLUMNS] = np.array([*annotator.analyses.columns, ["_"] * 3], object)[analyses]
        # Where the input has features at all, `_` says that a word has none.
        if (kept[:, FEATS] != "_").any():
            predicted[(kept[:, UPOS] != "_") | (kept[:, XPOS] != "_"), FEATS] = "_"
        predicted[:, LEMMA] = found.lemmas
        if (
            annotator.lemmatiser
            and (changed := (kept[:, LEMMA] == "_") & (analyses >= 0) & (analyses != found.analyses)).any()
        ):
            predicted[changed, LEMMA] = annotator.lemmatiser(words[changed], analyses[changed])

        columns = np.where(kept == "_", predicted, kept)
        cells = {column: columns[:, column].tolist() for column in (LEMMA, *_ANALYSIS_COLUMNS)}
        cells |= {
            HEAD: list(map(str, found.heads.tolist())),
            DEPREL: found.relations.tolist(),
            DEPS: ["_"] * len(words),
        }
        is_chosen = kept[:, UPOS + TAG_COLUMNS.index(self._split)] == "_" if self._split else np.zeros(len(words), bool)
        is_chosen &= annotator.analyses.tag[analyses] == annotator.analyses.tag[found.analyses]
        misc: dict[str, Any] = {
            "Class": found.classes,
            "ClassProb": [None] * len(words),
            "HeadProb": _shown(found.head_probabilities, ~has_head),
            INFERRED: [None] * len(words),
            "TagProb": _shown(found.tag_probabilities, is_chosen),
        }
        if self.unsplit:
            column = TAG_COLUMNS.index(self._split)
            misc["Class"] = [tag_name(annotator.analyses.columns[each][column]) for each in found.analyses.tolist()]
        return replace(
            treebank,
            lines=treebank.edited_lines(misc, cells),
            heads=found.heads.tolist(),
            sentences=[replace(sentence, fault=None) for sentence in treebank.sentences],
            upos=cells[UPOS],
            xpos=cells[XPOS],
        )


def _shown(probabilities: np.ndarray, is_predicted: np.ndarray) -> list[str | None]:
    return [f"{p:.3f}" if shown else None for p, shown in zip(probabilities.tolist(), is_predicted, strict=True)]


def _kept_arcs(treebank: Treebank, keep_heads: bool) -> tuple[np.ndarray, np.ndarray]:
    """The heads and the relations."""
    if not keep_heads:
        return np.full(len(treebank.words), NO_HEAD), np.full(len(treebank.words), "_", object)
    cells = [cell.strip() for cell in treebank.column(HEAD)]
    heads = [0 if cell == "_" else head for cell, head in zip(cells, treebank.heads, strict=True)]
    for sentence in treebank.sentences:
        if fault := tree_fault(heads[sentence.start : sentence.stop]):
            raise InputError(f"{sentence.file}:{sentence.line}: {fault[1]}; correct it, or write _ for that head")
    return np.array(treebank.heads), np.array([cell.strip() for cell in treebank.column(DEPREL)], object)


def _too_long(sentence: Sentence, cause: str) -> InputError:
    return InputError(f"{sentence.file}:{sentence.line}: the sentence is {cause}; split it")
