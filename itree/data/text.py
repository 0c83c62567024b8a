"""Turns texts into word counts, in the same way at training and afterwards."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import regex
from scipy import sparse

from itree.data.boilerplate import digest, find_boilerplate
from itree.data.corpus import MAX_VOCABULARY, Corpus, Stream, as_counts, numbered, select_words
from itree.data.count_files import read_words
from itree.data.files import as_paths
from itree.data.phrases import Joiner, find_phrases, unrivalled
from itree.data.spool import Spool, stacked_counts
from itree.data.stop_words import find_languages, named_languages, stop_words_of, warn_of_no_list
from itree.data.tokenizer import Numbering, Tokenizer, Vocabulary, is_japanese, lemma_languages, segmenter
from itree.errors import InputError, check_choice, check_number
from itree.progress import tracked

_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_SAMPLE_TEXTS, _SAMPLE_LENGTH = 500, 2000
_BOILERPLATE_TEXTS = 5000
# Below this many documents, the default cut-offs would leave next to nothing.
_SMALL_CORPUS = 100
_DROPPED_SHOWN = 30
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextSettings:
    """Cut-offs that are None follow the corpus's size."""

    language: str = "auto"
    tokenized: bool = False
    min_df: int | None = None
    max_df: float | None = None
    max_words: int = 5000
    stop_words: Any = ()  # words, or a file of them; kept as words
    keep_words: Any = ()
    phrases: bool = False
    lemmas: bool = False
    keep_repeats: bool = False

    def __post_init__(self) -> None:
        check_number("min_df", self.min_df, 1, whole=True)
        check_number("max_df", self.max_df, 0, 1)
        check_number("max_words", self.max_words, 2, MAX_VOCABULARY, whole=True)
        named_languages(self.language)
        for name in ("tokenized", "phrases", "lemmas", "keep_repeats"):
            check_choice(name, getattr(self, name), (True, False))
        for name in ("stop_words", "keep_words"):
            object.__setattr__(self, name, tuple(sorted(set(_listed(name, getattr(self, name))))))


def _listed(name: str, words: Any) -> Iterable[str]:
    if isinstance(words, str | os.PathLike):
        lines = [(at, line) for at, line in read_words(as_paths(words)[0], "utf-8") if not line.startswith("# ")]
        for number, line in lines:
            if len(line.split()) > (4 if len(lines) > 1 else 1) and not regex.search("[,;]", line):
                raise InputError(f"{words}:{number}: one phrase, or several words? End each entry with a comma")
        return filter(None, (word.strip(' "') for _, line in lines for word in regex.split("[,;]", line)))
    if not isinstance(words, Iterable):
        raise InputError(f"{name} is {words!r}; give a list of words, or the name of a file")
    return map(str, words)


def unused_text_settings(has_texts: bool, has_vocabulary: bool, settings: TextSettings) -> dict[str, str]:
    """Those that were set although this corpus's words are not chosen, with the reason."""
    if has_texts and not has_vocabulary:
        return {}
    used = ("tokenized", *(("language", "lemmas", "keep_repeats") if has_texts else ()))
    changed = [name for name, value in asdict(settings).items() if value != getattr(TextSettings, name)]
    return {name: "counts, or texts with a vocabulary" for name in changed if name not in used}


class Counted(NamedTuple):
    counts: Any
    unknown: np.ndarray  # each document's words that are neither in the vocabulary nor stop words
    vocabulary: Vocabulary
    dropped: dict[str, list[str]]  # the commonest words that were left out, by the reason

    def without_quotations(self) -> "Counted":
        """Repeated sentences are still set aside, but can no longer be read."""
        tokenizer = self.vocabulary.tokenizer
        hidden = replace(tokenizer, boilerplate=tuple(map(digest, tokenizer.boilerplate)))
        dropped = {why: words for why, words in self.dropped.items() if why != "repeats"}
        return self._replace(vocabulary=Vocabulary(self.vocabulary, hidden), dropped=dropped)


def training_counts(
    stream: Stream, settings: TextSettings, tokenizer: Tokenizer | None = None, is_learned: np.ndarray | None = None
) -> Counted:
    """Choose the vocabulary of a stream that can be read again, by all its documents or those that are learned from.

    Counts, or a given vocabulary, stay as they are.
    """
    is_learned = np.ones(len(stream), bool) if is_learned is None else is_learned
    first = next(iter(stream))
    if first.texts is None:
        width = first.counts.shape[1]
        words = stream.vocabulary or numbered(width)
        if not len(set(words)) == len(words) == width:
            raise InputError(f"{stream.source}: {width:,} columns; give as many distinct words as vocabulary")
        return count_stream(stream, Vocabulary(words, tokenizer or Tokenizer(tokenized=settings.tokenized)))
    tokenizer = tokenizer or _fit_tokenizer(stream, settings, is_learned)
    if not stream.vocabulary:
        return _frequent_words(stream, settings, tokenizer, is_learned)
    warn_of_impossible(stream.vocabulary, tokenizer, "the vocabulary")
    return count_stream(stream, Vocabulary(stream.vocabulary, tokenizer))


def count_stream(stream: Stream, vocabulary: Vocabulary) -> Counted:
    return _stacked(map(WordCounter(vocabulary), tracked(stream, "counting", len(stream))), vocabulary, {})


def _stacked(
    blocks: Iterable[tuple[Any, np.ndarray]], vocabulary: Vocabulary, dropped: dict[str, list[str]]
) -> Counted:
    kept = Spool(blocks)
    counts = stacked_counts((counts for counts, _ in kept), len(vocabulary))
    return Counted(counts, np.concatenate([unknown for _, unknown in kept], dtype=np.float32), vocabulary, dropped)


def check_enough_to_learn(stream: Stream, counts: Any) -> None:
    documents, words = np.count_nonzero(np.diff(counts.indptr)), counts.shape[1]
    if documents < 2 or words < 2:
        remedy = "give more, or relax --min-df, --max-df or --language" if stream.has_texts else "give more"
        raise InputError(
            f"{stream.source}: fewer than two documents or words are left to learn from "
            f"(n_samples={documents}, n_features={words}); {remedy}"
        )


def _fit_tokenizer(stream: Stream, settings: TextSettings, is_learned: np.ndarray) -> Tokenizer:
    step = len(stream) // _BOILERPLATE_TEXTS + 1
    texts = [text for block in stream for text in (block.texts or [])[::step]]
    plain = Tokenizer(tokenized=settings.tokenized)
    if not (settings.keep_repeats or settings.tokenized):
        plain = replace(plain, boilerplate=find_boilerplate(texts, keep_universal=len(stream) < _SMALL_CORPUS))
    every, chosen = (text for block in stream for text in block.texts or ()), np.zeros(len(stream), bool)
    chosen[np.flatnonzero(is_learned)[:: is_learned.sum() // _SAMPLE_TEXTS + 1]] = True
    sample = [text[:_SAMPLE_LENGTH] for text in compress(every, chosen)]
    tokens = [token for text in sample for token in plain(text)]
    if not settings.tokenized:
        if _unspaced_share(tokens, _UNSPACED) > 0.5:
            raise InputError(
                f"{stream.source}: the words have no spaces between them; segment the text and give --tokenized"
            )
        if _unspaced_share(tokens, _CJK) > 0.1:
            plain = replace(plain, segmenter="ja" if is_japanese("".join(sample)) else "zh")
            segmenter(plain.segmenter)
    languages = named_languages(settings.language)
    if settings.language == "auto":
        languages = find_languages([plain(text) for text in sample])
        languages += [plain.segmenter] if plain.segmenter and plain.segmenter not in languages else []
    if settings.lemmas:
        lemma_languages(tuple(languages))
    if not (settings.stop_words or stream.vocabulary):
        warn_of_no_list(languages)
    tokenizer = with_word_lists(replace(plain, languages=tuple(languages)), settings, stop_words_of(languages))
    return replace(tokenizer, stop_words=()) if stream.vocabulary else tokenizer


def with_word_lists(plain: Tokenizer, settings: TextSettings, function_words: frozenset[str]) -> Tokenizer:
    keep = {plain.fold(word) for word in settings.keep_words}
    warn_of_impossible(sorted(keep), plain, "--keep-words")
    stops = function_words | {plain.fold(word).lower() for word in (*function_words, *settings.stop_words)}
    stops -= {word.lower() for word in keep}
    return replace(plain, lemmas=settings.lemmas, stop_words=tuple(sorted(stops)), keep_words=tuple(sorted(keep)))


def _unspaced_share(tokens: list[str], script: Any) -> float:
    """Of the characters, those in this script, if its runs are too long to be words."""
    lengths = [len(token) for token in tokens if script.match(token)]
    return (
        sum(lengths) / sum(map(len, tokens)) if lengths and np.mean(lengths) > 3.5 + 2 * (script is _UNSPACED) else 0.0
    )


def warn_of_impossible(entries: Sequence[str], tokenizer: Tokenizer, owner: str) -> None:
    plain = replace(tokenizer, lemmas=False)
    if impossible := [entry for entry in entries if plain.entry(entry) != entry]:
        _log.warning(
            f"The tokeniser never produces {len(impossible):,} entries of {owner}, such as "
            f"{', '.join(map(repr, impossible[:5]))}; spell them in lower case with no signs, or give --tokenized."
        )


def _phrases(entries: Iterable[str], tokenizer: Tokenizer) -> list[str]:
    return [entry for entry in entries if len(entry.split()) > 1 and tokenizer.joins_phrases]


def _as_rows(sequence: np.ndarray, starts: np.ndarray, column: np.ndarray, width: int) -> Any:
    """Counts by `column`, which is −1 for a word that is left out."""
    columns = column[sequence]
    kept = columns >= 0
    starts = np.append(0, kept.cumsum())[starts]
    counts = sparse.csr_array((np.ones(starts[-1], np.float32), columns[kept], starts), (len(starts) - 1, width))
    counts.sum_duplicates()
    return counts


def _known_and_unknown(
    sequence: np.ndarray, starts: np.ndarray, column: np.ndarray, words: int
) -> tuple[Any, np.ndarray]:
    """The column after the vocabulary's takes the words that are neither known nor stop words."""
    counts = _as_rows(sequence, starts, column, words + 1)
    return counts[:, :words], counts[:, [words]].sum(1)


def _frequent_words(stream: Stream, settings: TextSettings, tokenizer: Tokenizer, is_learned: np.ndarray) -> Counted:
    numbering, stops = Numbering(tokenizer), frozenset(tokenizer.stop_words)
    sequences = Spool(numbering.sequence(block.texts or ()) for block in tracked(stream, "finding words", len(stream)))
    fixed, found = _phrases([*tokenizer.stop_words, *tokenizer.keep_words], tokenizer), []
    if settings.phrases:
        allowed = np.array([bool(word) and word.lower() not in stops for word in numbering])
        without = Joiner(_phrases(tokenizer.stop_words, tokenizer), numbering)
        allowed = np.pad(allowed, (0, len(numbering) - len(allowed)))
        strengths = find_phrases((without(sequence) for sequence, _ in sequences), list(numbering), allowed)
        found = list(strengths)
        if tokenizer.drops_rival_phrases:
            found = unrivalled(strengths, next(iter(stream)).texts or [], tokenizer)
    join = Joiner([*fixed, *found], numbering)
    words = list(numbering)
    frequency, documents, done = np.zeros(len(words), int), 0, 0
    every = np.where(np.arange(len(words)), np.arange(len(words)), -1)  # but the break
    for sequence, starts in sequences:
        present = _as_rows(join(sequence), starts, every, len(words))[is_learned[done : done + len(starts) - 1]]
        frequency += np.bincount(present.indices, minlength=len(words))
        documents, done = documents + int(np.count_nonzero(np.diff(present.indptr))), done + len(starts) - 1
    kept, dropped = _choose_words(words, frequency, documents, settings, tokenizer)
    if tokenizer.boilerplate:
        dropped["repeats"] = list(tokenizer.boilerplate[:_DROPPED_SHOWN])
    vocabulary = Vocabulary([words[at] for at in kept], tokenizer)
    column = np.array([len(kept) if word and word.lower() not in stops else -1 for word in words])
    column[kept] = np.arange(len(kept))
    # A phrase that was not kept gives its words back, as it will in new text.
    join = Joiner(_phrases([*tokenizer.stop_words, *vocabulary], tokenizer), numbering)
    column = np.pad(column, (0, len(numbering) - len(column)), constant_values=-1)
    blocks = (_known_and_unknown(join(sequence), starts, column, len(kept)) for sequence, starts in sequences)
    return _stacked(blocks, vocabulary, dropped)


def _choose_words(
    words: list[str], frequency: np.ndarray, documents: int, settings: TextSettings, tokenizer: Tokenizer
) -> tuple[list[int], dict[str, list[str]]]:
    """In alphabetical order. `frequency` counts documents."""
    small, stops, keep = documents < _SMALL_CORPUS, frozenset(tokenizer.stop_words), frozenset(tokenizer.keep_words)
    least = settings.min_df or (1 if small else 3)
    most = documents * (settings.max_df if settings.max_df is not None else 1.0 if small else 0.5)
    ranked = sorted(np.flatnonzero(frequency >= least).tolist(), key=lambda at: (-frequency[at], words[at]))
    dropped: dict[str, list[str]] = {"stop_words": [], "max_df": [], "max_words": []}
    kept = [at for at, word in enumerate(words) if word in keep and frequency[at]]
    for at in (at for at in ranked if words[at] not in keep):
        if words[at].lower() in stops:
            dropped["stop_words"].append(words[at])
        elif frequency[at] > most or len(kept) >= settings.max_words:
            dropped["max_df" if frequency[at] > most else "max_words"].append(words[at])
        else:
            kept.append(at)
    return sorted(kept, key=words.__getitem__), {why: own[:_DROPPED_SHOWN] for why, own in dropped.items() if own}


class WordCounter:
    """Counts a vocabulary's words in any corpus. Counts with no vocabulary of their own are taken to have this one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        tokenizer = vocabulary.tokenizer
        phrases = _phrases([*tokenizer.stop_words, *vocabulary], tokenizer)
        known = [*vocabulary, *phrases, *(word for phrase in phrases for word in phrase.split())]
        self._vocabulary, self._numbering = vocabulary, Numbering(tokenizer, known)
        self._join, stops = Joiner(phrases, self._numbering), frozenset(tokenizer.stop_words)
        self._column = np.array(
            [-1 if not word or word in stops else len(vocabulary) for word in [*self._numbering, "?"]]
        )
        self._column[[self._numbering[word] for word in vocabulary]] = np.arange(len(vocabulary))
        self._column[0] = -1

    def __call__(self, corpus: Corpus) -> tuple[Any, np.ndarray]:
        """The counts, and each document's number of other words."""
        words = len(self._vocabulary)
        if corpus.texts is not None:
            sequence, starts = self._numbering.sequence(corpus.texts)
            return _known_and_unknown(self._join(sequence), starts, self._column, words)
        counts = as_counts(corpus.counts, corpus.source)
        if corpus.vocabulary:
            known = select_words(counts, corpus.vocabulary, self._vocabulary)
            return known, counts.sum(1) - known.sum(1)
        if counts.shape[1] > words:
            raise InputError(
                f"{corpus.source}: {counts.shape[1]:,} words, but the model has {words:,}; name them with --vocabulary"
            )
        counts.resize(len(corpus), words)
        return counts, np.zeros(len(corpus))


def count_words(corpus: Corpus, vocabulary: Vocabulary) -> Any:
    count = WordCounter(vocabulary)
    return stacked_counts((count(block)[0] for block in corpus.blocks()), len(vocabulary))
