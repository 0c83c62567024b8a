"""tomotopy's models, trained on a `Corpus` of counts and read as a `TopicForest`."""

from typing import Any

import numpy as np
import tomotopy

from itree import Corpus, TopicForest


def _documents(corpus: Corpus) -> list[list[str]]:
    words = np.array(corpus.vocabulary)
    return [np.repeat(words[row.indices], row.data.astype(int)).tolist() for row in corpus.counts]


def start(model: Any, corpus: Corpus) -> Any:
    for words in filter(None, _documents(corpus)):
        model.add_doc(words)
    model.train(0, workers=1)
    return model


def hlda(gamma: float = 1.0) -> Any:
    return tomotopy.HLDAModel(depth=3, alpha=10, eta=0.1, gamma=gamma, seed=0)


def as_forest(model: Any) -> TopicForest:
    if isinstance(model, tomotopy.HPAModel):
        # Every subtopic has every supertopic as a parent there; we keep the one that shares most documents.
        topics = list(range(1 + model.k1 + model.k2))
        tokens = np.array([document.get_topic_dist() for document in model.docs])
        heaviest = np.corrcoef(tokens.T)[1 : 1 + model.k1, 1 + model.k1 :].argmax(0)
        parents = [None] + [0] * model.k1 + (1 + heaviest).tolist()
    else:
        topics = [k for k in range(model.k) if _is_live(model, k)]
        nested = isinstance(model, tomotopy.HLDAModel)
        parents = [topics.index(model.parent_topic(k)) if nested and model.level(k) else None for k in topics]
    rows = np.array([model.get_topic_word_dist(k) for k in topics], float)
    return TopicForest(rows / rows.sum(1, keepdims=True), list(model.used_vocabs), parents)


def _is_live(model: Any, topic: int) -> bool:
    return not hasattr(model, "is_live_topic") or model.is_live_topic(topic)


def doc_topics(model: Any, corpus: Corpus) -> np.ndarray:
    """LDA's topic weights, equal for an empty document."""
    documents = _documents(corpus)
    weights = np.full((len(documents), model.k), 1 / model.k)
    filled = [row for row, words in enumerate(documents) if words]
    weights[filled] = model.infer([model.make_doc(documents[row]) for row in filled], workers=1)[0]
    return weights
