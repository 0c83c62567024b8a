"""Our engines beside BERTopic, on the same embeddings: `python -m benchmarks.short_texts clinc150 bbc`.

Each fit has a process of its own, whose time and memory are measured after the embedding.
"""

import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.common import peak_megabytes, print_header, print_row
from benchmarks.corpora import texts
from itree import Corpus, TopicForest, forest_scores
from itree.data.corpus import Stream
from itree.data.embeddings import Embedder
from itree.data.text import TextSettings, training_counts

MODEL, SEEDS = "sentence-transformers/all-MiniLM-L6-v2", (0, 1)
ENGINES = {
    "bertopic": "BERTopic, told the number of coarse labels",
    "embeddings": "`nfntm --document-embeddings`",
    "nfntm": "`nfntm`",
    "sampler": "`itree-topics`",
}


def labelled(name: str) -> tuple[Corpus, list[str], list[str]]:
    """With its fine and coarse labels."""
    corpus = texts("clinc150/train.csv" if name == "clinc150" else name)
    return corpus, *(list(corpus.columns.get(column) or corpus.labels or ()) for column in ("intent", "domain"))


def fit_bertopic(
    corpus: Corpus, embeddings: np.ndarray, groups: int, seed: int
) -> tuple[np.ndarray, np.ndarray, TopicForest]:
    """With its outliers reassigned, and our vocabulary. The coarse groups are a cut of its topics' hierarchy."""
    from bertopic import BERTopic
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.feature_extraction.text import CountVectorizer
    from umap import UMAP

    words = training_counts(Stream.of(corpus).keep(), TextSettings()).vocabulary
    known = set(words)
    vectorizer = CountVectorizer(analyzer=lambda text: [word for word in words.tokenizer(text) if word in known])
    reduction = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    model = BERTopic(umap_model=reduction, vectorizer_model=vectorizer)
    found = model.fit_transform(corpus.texts, embeddings)[0]
    fine = np.array(model.reduce_outliers(corpus.texts, found, strategy="embeddings", embeddings=embeddings))
    tree = linkage(model.topic_embeddings_[model._outliers :], "ward")
    rows, words = model.c_tf_idf_.toarray()[model._outliers :] + 1e-12, list(vectorizer.get_feature_names_out())
    return (
        fine,
        fcluster(tree, groups, "maxclust")[fine],
        TopicForest(rows / rows.sum(1)[:, None], words, [None] * len(rows)),
    )


def fit(name: str, engine: str, seed: str, folder: str) -> None:
    (corpus, _, coarse), embeddings = labelled(name), Path(folder) / "embeddings.npy"
    if engine == "bertopic":
        fine, tree, forest = fit_bertopic(corpus, np.load(embeddings), len(set(coarse)), int(seed))
    else:
        from itree_samplers import NestedHDP
        from nfntm import NFNTM

        options = {"embeddings": {"document_embeddings": embeddings}, "sampler": {"threads": 1}}.get(engine, {})
        model = (NestedHDP if engine == "sampler" else NFNTM)(random_state=int(seed), **options).fit(corpus)
        fine, forest = model.doc_topics_.argmax(1), model.forest_
        tree = model.document_weights(level=1).to_numpy().argmax(1)
    scores = forest_scores(forest, corpus)
    np.savez(Path(folder) / "found.npz", fine=fine, tree=tree, scores=[len(forest), scores["npmi"], scores["tu"]])


def compare(name: str, folder: Path) -> None:
    print_header(name, "Topics", "Fine AMI", "Coarse AMI", "NPMI", "TU", "Seeds agree", "Seconds", "MB")
    corpus, fine, coarse = labelled(name)
    np.save(folder / "embeddings.npy", Embedder(MODEL)(corpus))
    for engine, label in ENGINES.items():
        rows, found = [], []
        for seed in SEEDS:
            start = time.perf_counter()
            peak = peak_megabytes([sys.executable, "-m", "benchmarks.short_texts", "fit", name, engine, seed, folder])
            seconds, result = time.perf_counter() - start, dict(np.load(folder / "found.npz"))
            amis = adjusted_mutual_info_score(fine, result["fine"]), adjusted_mutual_info_score(coarse, result["tree"])
            rows.append([result["scores"][0], *amis, *result["scores"][1:], seconds, peak])
            found.append(result["fine"])
        middle = [*np.median(rows, 0)]
        middle.insert(-2, median(adjusted_mutual_info_score(*pair) for pair in combinations(found, 2)))
        print_row(label, *(f"{cell:.{0 if cell > 1 else 3}f}" for cell in middle))


if __name__ == "__main__":
    if sys.argv[1:2] == ["fit"]:
        fit(*sys.argv[2:])
    else:
        for part in sys.argv[1:] or ["clinc150", "bbc"]:
            with tempfile.TemporaryDirectory() as temporary:
                compare(part, Path(temporary))
