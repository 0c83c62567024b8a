"""Codebooks, "none of these" and updates on real documents: `python -m benchmarks.steering [PART...] [--minilm]`."""

import sys
from functools import cache
from typing import Any

import numpy as np
import pandas
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks.common import print_header, print_row
from benchmarks.corpora import ENGINES, texts
from benchmarks.hierarchies import MINILM, labelled
from itree import Corpus
from itree.data.embeddings import ENGLISH, Embedder
from itree.topics.documents.weights import main_topics

SOURCE = MINILM if "--minilm" in sys.argv else ENGLISH
# Each category's seed words, and what a passage that names it matches.
SEEDS = {
    "Vietnam": ("vietnam, vietnamese, hanoi, saigon", r"(?i)viet[- ]?nam"),
    "Soviet Union": ("soviet, soviets, moscow, kremlin", r"(?i)\bsoviet"),
}
BEES = (
    "beekeeping hive honey queen swarm apiary wax nectar pollen drone comb varroa mite brood smoker colony forage larva"
)


def models(**options: Any) -> list[tuple[str, Any]]:
    return [(name, kind(random_state=0, document_embeddings=SOURCE, **options)) for name, kind in ENGINES.items()]


def seed_words() -> None:
    """The correlation of a category's yearly share with that of the passages that name it."""
    print_header("sotu", *SEEDS)
    corpus = texts("sotu")
    years, passages = np.array(corpus.columns["year"]), pandas.Series(corpus.texts)
    codebook = pandas.DataFrame({"name": list(SEEDS), "words": [words for words, _ in SEEDS.values()]})
    for engine, model in models(codebook=codebook):
        weights, cells = model.fit(corpus.texts).document_weights(subtrees=True), []
        for name, (_, pattern) in SEEDS.items():
            ours = weights[model.find(name).index[0]].groupby(years).mean()
            cells.append(f"{ours.corr(passages.str.contains(pattern).groupby(years).mean()):.3f}")
        print_row(engine, *cells)


@cache
def vectors(name: str) -> np.ndarray:
    return normalize(Embedder(SOURCE)(labelled(name)[0]))


def examples() -> None:
    """Five random examples of each category, which are taken out of the corpus. An unplaced document is an error."""
    print_header("Corpus", "Categories", "Engine", "Precision", "Recall, or accuracy", "Nearest centroid")
    cases = [("intents", 150), ("intents", 30), ("bbc", 5), ("bbc", 2)]
    for name, count in cases if SOURCE == ENGLISH else cases[:1]:
        (corpus, labels, _), rng = labelled(name), np.random.default_rng(0)
        documents, chosen = np.array(corpus.texts, object), rng.permutation(np.unique(labels))[:count]
        given = np.array([rng.choice(np.flatnonzero(labels == each), 5, replace=False) for each in chosen])
        rest = np.setdiff1d(np.arange(len(labels)), given)
        nearest = chosen[(vectors(name)[rest] @ normalize(vectors(name)[given].sum(1)).T).argmax(1)]
        baseline = f"{np.mean(nearest == labels[rest]):.3f}" if count == len(set(labels)) else "–"
        codebook = pandas.DataFrame({"name": labels[given.ravel()], "example": documents[given.ravel()]})
        for engine, model in models(codebook=codebook):
            forest = model.fit(list(documents[rest])).forest_
            names = np.array(
                [
                    next((forest.names[at] for at in np.flatnonzero(row) if forest.names[at]), "")
                    for row in forest.lineage()
                ]
            )
            found = names[main_topics(forest, model.doc_topics_)[0]]
            right = (found == labels[rest]).sum()
            scores = right / (found != "").sum(), right / np.isin(labels[rest], chosen).sum()
            print_row(name, f"{count} of {len(set(labels))}", engine, *(f"{each:.3f}" for each in scores), baseline)


def _held_out(name: str, subjects: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Four fifths of the other subjects' documents, their last fifth, and those of these subjects."""
    corpus, _, coarse = labelled(name)
    documents, is_new = np.array(corpus.texts, object), np.isin(coarse, subjects)
    is_later = np.random.default_rng(0).random(len(documents)) < 0.2
    return list(documents[~is_new & ~is_later]), list(documents[~is_new & is_later]), list(documents[is_new])


def none_of_these() -> None:
    """The engines share the measure, so one is enough."""
    print_header("Trained on", "Other texts", "AUC", "Of those, no path", "Of the run's own kind, no path")
    domains = sorted(set(labelled("intents")[2]))
    cases = [("intents", "intents", [], "tasks"), ("bbc", "BBC without sport", ["sport"], "sport")]
    for domain in domains[:4]:
        cases.append(("intents", domain, [each for each in domains if each != domain], "the other domains"))
        cases.append(("intents", "the other domains", [domain], domain))
    for name, trained, subjects, tested in cases if SOURCE == ENGLISH else [cases[0], *cases[2:]]:
        old, same, other = _held_out(name, subjects)
        model = models()[0][1].fit(old)
        own, others = model.paths(same), model.paths(other or labelled("tasks")[0].texts[:3000])
        auc = roc_auc_score(np.repeat([0, 1], [len(own), len(others)]), np.r_[own["misfit"], others["misfit"]])
        pathless = (f"{each['topic'].isna().mean():.0%}" for each in (others, own))
        print_row(trained, tested, f"{auc:.3f}", *pathless)


def update() -> None:
    """A run that lacks a subject gets its documents, or more of the same. Training afresh shows the right grain."""
    print_header(
        "New subject",
        "Engine",
        "Leaves",
        "New leaves",
        "Afresh",
        "Under old parents",
        "Purity",
        "Recall",
        "AMI",
        "New for more of the same",
    )
    for name, level, subject in (
        ("bbc", 2, "sport"),
        ("intents", 2, "travel"),
        ("messages", 1, "rec/rec.sport.hockey"),
    ):
        corpus, fine, _ = labelled(name)
        documents, is_new = np.array(corpus.texts, object), labelled(name)[level] == subject
        is_later = ~is_new & (np.arange(len(is_new)) % 5 == 0)
        for engine, model in models(chains=1):
            afresh = (
                pandas.Series(is_new).groupby(model.fit(Corpus(corpus.ids, corpus.texts)).doc_topics_.argmax(1)).mean()
            )
            size = len(model.fit(list(documents[~is_new & ~is_later])).forest_)
            updated = model.update(list(documents[is_new]))
            found = main_topics(updated.forest_, updated.transform(list(documents[is_new | is_later])))[0]
            is_leaf, truth = updated.forest_.lineage().sum(0) == 1, is_new[is_new | is_later]
            adopted = sum(parent is not None and parent < size for parent in updated.forest_.parents[size:])
            shares = truth[found >= size].sum() / max((found >= size).sum(), 1), (found >= size)[truth].mean()
            fit = f"{ami(fine[is_new], found[truth]):.2f}" if len(set(fine[is_new])) > 1 else "–"
            more = len(model.update(list(documents[is_later])).forest_) - size
            counts = is_leaf[:size].sum(), is_leaf[size:].sum(), (afresh > 0.5).sum(), adopted
            print_row(f"{name}: {subject}", engine, *counts, *(f"{each:.0%}" for each in shares), fit, more)


def rare_subjects() -> None:
    """100 texts on each of two subjects among 100,000 stretches of news; and a subject that is unlike a whole run."""
    print_header(
        "Engine", "In its own words: precision / recall", "Tennis", "Sport added to `sotu`: new leaves / roots"
    )
    (corpus, _, sections), rng = labelled("bbc"), np.random.default_rng(0)
    articles = np.array(corpus.texts, object)
    news = " ".join(articles[sections != "sport"]).split()
    documents = [" ".join(news[start : start + 30]) for start in rng.integers(len(news) - 30, size=99_900)]
    documents[:100] = [" ".join([*rng.choice(BEES.split(), 12), *text.split()[:12]]) for text in documents[:100]]
    tennis = [text.split() for text in articles[sections == "sport"] if "Wimbledon" in text]
    documents += [" ".join(words[start : start + 30]) for words in tennis for start in (0, 30, 60)][:100]
    for engine, model in models(chains=1):
        main, cells = model.fit(documents).doc_topics_.argmax(1), []
        for rare in main[:100], main[-100:]:
            found = np.bincount(rare)
            cells.append(f"{found.max() / (main == found.argmax()).sum():.2f} / {found.max() / len(rare):.2f}")
        size = len(model.fit(texts("sotu").texts).forest_)
        forest = model.update(list(articles[sections == "sport"])).forest_
        new = (forest.lineage().sum(0) == 1)[size:].sum(), forest.parents[size:].count(None)
        print_row(engine, *cells, "{} / {}".format(*new))


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in [each for each in sys.argv[1:] if each != "--minilm"] or [
            "seed_words",
            "examples",
            "none_of_these",
            "update",
            "rare_subjects",
        ]:
            globals()[part]()
