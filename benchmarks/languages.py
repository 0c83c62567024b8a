"""Short requests in German, Japanese and Russian, alone and mixed: `python -m benchmarks.languages [PART...]`."""

import sys

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score as ami
from threadpoolctl import threadpool_limits

from benchmarks.common import print_header, print_row
from benchmarks.corpora import ENGINES
from benchmarks.hierarchies import labelled, paths
from itree.topics.documents.embedding import MULTILINGUAL

CORPORA = ("requests-de", "requests-ja", "requests-ru")


def alone(source: str | None = None) -> None:
    print_header("Fine AMI; empty", *CORPORA, "Mean")
    for engine, kind in ENGINES.items():
        scores, cells = [], []
        for corpus, fine, coarse in map(labelled, CORPORA):
            model = kind(document_embeddings=source, random_state=0).fit(corpus)
            scores.append(paths(model, model.doc_topics_).scores(fine, coarse)[0])
            cells.append(f"{scores[-1]:.3f}; {model.metrics_['empty_documents']}")
        print_row(engine, *cells, f"{np.mean(scores):.3f}")


def with_model() -> None:
    alone(MULTILINGUAL)


def mixed() -> None:
    """A random third of each."""
    rng, texts, fine, language = np.random.default_rng(0), [], [], []
    for at, (corpus, labels, _) in enumerate(map(labelled, CORPORA)):
        rows = rng.choice(len(corpus), len(corpus) // len(CORPORA), replace=False)
        texts, fine, language = (
            texts + [corpus.texts[row] for row in rows],
            [*fine, *labels[rows]],
            language + [at] * len(rows),
        )
    print_header("AMI of the leaves with", "The language", "The fine labels")
    for engine, kind in ENGINES.items():
        leaves = kind(random_state=0).fit_transform(texts).argmax(1)
        print_row(engine, f"{ami(language, leaves):.3f}", f"{ami(fine, leaves):.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["alone", "with_model", "mixed"]:
            globals()[part]()
