"""An embedding of short texts that is learned from the corpus alone.

Each text is joined to those that share most of its words, function words included: they tell a question from a request.
The leading eigenvectors of that graph place the texts, and a ridge regression on their words extends this to any text.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import regex
from scipy import linalg, sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from itree.errors import InputError

MOST_TEXTS = 20_000
_DIMENSIONS, _NEIGHBOURS, _RIDGE = 64, 20, 0.3
_STEM = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}])|(\w{1,5})\w*")  # a word's first letters
_WORD, _UNSPACED = regex.compile(r"\w+"), regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_MOST_STEMS, _BLOCK = 4000, 500


class CorpusEmbedding(NamedTuple):
    stems: np.ndarray
    projection: np.ndarray  # a row a stem

    @classmethod
    def fit(cls, texts: Sequence[str], seed: int) -> Self:
        counter = CountVectorizer(analyzer=_stems, min_df=2, max_features=_MOST_STEMS, dtype=np.float32)
        try:
            counts = counter.fit_transform(texts)
        except ValueError:
            raise InputError("no two documents share a word; leave out --document-embeddings corpus") from None
        features = (weighting := TfidfTransformer(sublinear_tf=True)).fit_transform(counts)
        with threadpool_limits(1):  # so that a resumed run finds the same
            places = randomized_svd(_neighbour_graph(features), _DIMENSIONS, n_iter=12, random_state=seed % 2**32)[0]
            gram = (features.T @ features + _RIDGE * sparse.eye_array(features.shape[1], dtype=np.float32)).toarray()
            weights = linalg.solve(gram, features.T @ normalize(places), assume_a="pos", overwrite_a=True)
        return cls(counter.get_feature_names_out().astype(str), (weighting.idf_[:, None] * weights).astype(np.float32))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        counts = CountVectorizer(analyzer=_stems, vocabulary=self.stems, dtype=np.float32).transform(texts)
        counts.data = 1 + np.log(counts.data)
        return normalize(counts @ self.projection)


def _stems(text: str) -> list[str]:
    """And each word's runs of letters, which its other forms and its compounds share. A sign tells those from stems."""
    found = [character or stem for character, stem in _STEM.findall(text.casefold())]
    for word in _WORD.findall(text.casefold()):
        letters, size = (word, 2) if _UNSPACED.search(word) else (f" {word} ", 4)
        found += [f"+{letters[start : start + size]}" for start in range(max(len(letters) - size, 0) + 1)]
    return found


def _neighbour_graph(features: Any) -> Any:
    """I + D^−½ A D^−½, where A has each text's cosines with its nearest. Its eigenvalues are not negative."""
    texts, rows = features.shape[0], []
    for start in range(0, texts, _BLOCK):
        cosines = (features[start : start + _BLOCK] @ features.T).toarray()
        farther = np.argpartition(-cosines, min(_NEIGHBOURS, texts - 1), axis=1)[:, _NEIGHBOURS:]
        np.put_along_axis(cosines, farther, 0, axis=1)
        rows.append(sparse.csr_array(cosines))
    graph = (graph := sparse.vstack(rows)) + graph.T
    scale = sparse.diags_array(graph.sum(1).clip(min=1e-6) ** -0.5)
    return (scale @ graph @ scale + sparse.eye_array(texts)).astype(np.float32)
