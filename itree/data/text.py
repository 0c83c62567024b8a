"""Turns texts into word counts, in the same way at training and afterwards."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import regex
import stopwordsiso
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from itree.data.corpus import MAX_VOCABULARY, Corpus, as_counts, numbered, select_words
from itree.errors import InputError, check_choice, check_number

# Unlike `re`, `regex` counts combining marks as parts of words, so Hindi and Thai words stay whole.
_WORD = regex.compile(r"\b\p{L}\w+|\p{Han}")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# scikit-learn's list, with what apostrophes leave behind. The ISO list for English drops "computer" and "research".
_ENGLISH = ENGLISH_STOP_WORDS | {
    *("ll", "ve", "don", "didn", "doesn", "isn", "wasn", "aren", "weren", "hasn", "haven", "hadn"),
    *("couldn", "wouldn", "shouldn", "did", "does", "just"),
}
_SAMPLE_TEXTS = 300
# A language's stop words make up about 40% of its text, and another's under 20%.
_LEAST_STOP_SHARE = 0.25
# Below this many documents, the default cut-offs would leave next to nothing.
_SMALL_CORPUS = 100


@dataclass(frozen=True)
class TextSettings:
    """Cut-offs that are None follow the corpus's size."""

    language: str = "auto"
    tokenized: bool = False
    min_df: int | None = None
    max_df: float | None = None
    max_words: int = 5000

    def __post_init__(self) -> None:
        check_number("min_df", self.min_df, 1, whole=True)
        check_number("max_df", self.max_df, 0, 1)
        check_number("max_words", self.max_words, 2, MAX_VOCABULARY, whole=True)
        check_choice("tokenized", self.tokenized, (True, False))
        if self.language not in ("auto", "none") and not stopwordsiso.has_lang(str(self.language)):
            known = " ".join(sorted(stopwordsiso.langs()))
            raise InputError(f"no stop words for language {self.language!r}; choose auto, none or one of: {known}")


def unused_text_settings(corpus: Corpus, settings: TextSettings) -> dict[str, str]:
    """Those that were set although this corpus's words are not chosen, with the reason."""
    if corpus.texts is not None and not corpus.vocabulary:
        return {}
    changed = [name for name, value in asdict(settings).items() if value != getattr(TextSettings, name)]
    return {name: "counts, or texts with a vocabulary" for name in changed if name != "tokenized"}


def _tokenizer(tokenized: bool) -> Callable[[str], list[str]]:
    if tokenized:
        return lambda text: unicodedata.normalize("NFC", text).split()
    return lambda text: _WORD.findall(unicodedata.normalize("NFC", text.lower()))


def _stop_words(language: str) -> frozenset[str]:
    words = _ENGLISH if language == "en" else stopwordsiso.stopwords(language)
    return frozenset(unicodedata.normalize("NFC", word) for word in words)


def _language_of(tokens: list[str]) -> str:
    counts = Counter(token.lower() for token in tokens)
    covered = {name: sum(counts[word] for word in _stop_words(name)) for name in sorted(stopwordsiso.langs())}
    best = max(covered, key=covered.__getitem__)
    return best if covered[best] > _LEAST_STOP_SHARE * len(tokens) else "none"


def training_counts(corpus: Corpus, settings: TextSettings) -> tuple[Any, list[str], str]:
    """Choose the vocabulary. Returns the counts, the vocabulary, and the language whose stop words were dropped.

    Counts, and texts that come with a vocabulary, are taken as they are.
    """
    language = "none"
    if corpus.texts is None:
        counts = corpus.counts
        vocabulary = corpus.vocabulary or numbered(counts.shape[1])
        if not len(set(vocabulary)) == len(vocabulary) == counts.shape[1]:
            raise InputError(f"{corpus.source}: {counts.shape[1]:,} columns; give as many distinct words as vocabulary")
    elif corpus.vocabulary:
        counts, vocabulary = count_words(corpus, corpus.vocabulary, settings.tokenized), corpus.vocabulary
    else:
        counts, vocabulary, language = _frequent_words(corpus.texts, settings, corpus.source)
    if np.count_nonzero(np.diff(counts.indptr)) < 2 or len(vocabulary) < 2:
        remedy = "give more" if corpus.texts is None else "give more, or relax --min-df, --max-df or --language"
        raise InputError(f"{corpus.source}: fewer than two documents or words are left to learn from; {remedy}")
    return counts, vocabulary, language


def _frequent_words(texts: list[str], settings: TextSettings, source: str) -> tuple[Any, list[str], str]:
    tokenize = _tokenizer(settings.tokenized)
    sample = [token for text in texts[:: len(texts) // _SAMPLE_TEXTS + 1] for token in tokenize(text[:20_000])]
    unspaced = [len(token) for token in sample if _UNSPACED.match(token)]
    if not settings.tokenized and 2 * len(unspaced) > len(sample) and np.mean(unspaced) > 5:
        raise InputError(f"{source}: the words have no spaces between them; segment the text and give --tokenized")
    language = _language_of(sample) if settings.language == "auto" else settings.language.lower()
    stop_words = _stop_words(language)

    vectorizer = CountVectorizer(analyzer=tokenize, dtype=np.float32)
    try:
        counts = sparse.csr_array(vectorizer.fit_transform(texts))
    except ValueError:  # no word at all
        return sparse.csr_array((len(texts), 0)), [], language
    words = vectorizer.get_feature_names_out()
    documents = np.count_nonzero(np.diff(counts.indptr))
    small = documents < _SMALL_CORPUS
    least = settings.min_df or (1 if small else 3)
    most = documents * (settings.max_df if settings.max_df is not None else 1.0 if small else 0.5)
    frequency = np.bincount(counts.indices, minlength=len(words))
    wanted = (frequency >= least) & (frequency <= most) & [word.lower() not in stop_words for word in words]
    kept = np.flatnonzero(wanted)
    kept = np.sort(kept[np.argsort(-frequency[kept], kind="stable")[: settings.max_words]])
    return as_counts(counts[:, kept], source), words[kept].tolist(), language


def count_words(corpus: Corpus, vocabulary: list[str], tokenized: bool) -> Any:
    """The corpus's counts of these words. Counts with no vocabulary of their own are taken to have this one."""
    if corpus.texts is not None:
        vectorizer = CountVectorizer(analyzer=_tokenizer(tokenized), vocabulary=vocabulary, lowercase=False)
        return as_counts(vectorizer.transform(corpus.texts), corpus.source)
    if corpus.vocabulary:
        return select_words(corpus.counts, corpus.vocabulary, vocabulary)
    if corpus.counts.shape[1] > len(vocabulary):
        raise InputError(
            f"{corpus.source}: {corpus.counts.shape[1]:,} words, but the model has {len(vocabulary):,}; "
            "name them with --vocabulary"
        )
    counts = corpus.counts.copy()
    counts.resize(len(corpus), len(vocabulary))
    return counts
