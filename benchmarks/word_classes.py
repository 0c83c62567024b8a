"""The default word classes against gold tags.

Name the parts to run: `python -m benchmarks.word_classes targets ablation tagging seeds vectors`.
"""

import sys
from collections import Counter, defaultdict
from functools import cache
from statistics import median
from typing import Any

import numpy as np
import pandas
from sklearn.cluster import KMeans

from benchmarks.common import data_path, print_header, print_row
from itree import Treebank, read_treebank, tagging_scores
from itree.classes.text_classes import TextClasses
from itree.data.english_vectors import embed_english
from itree_samplers import InfiniteTree
from itree_samplers.tree.data import training_data
from itree_samplers.tree.engine import late_samples
from itree_samplers.tree.settings import resolve_settings

WSJ, EWT = "wsj-sample", "UD_English-EWT/en_ewt-ud-train.conllu.gz"
GERMAN, VIETNAMESE = "UD_German-GSD/de_gsd-ud-dev.conllu", "UD_Vietnamese-VTB/vi_vtb-ud-train.conllu"
CHINESE = "UD_Chinese-GSDSimp/zh_gsdsimp-ud-dev.conllu.gz"
LATIN, EWT_DEV = "UD_Latin-Perseus/la_perseus-ud-train.conllu.gz", "UD_English-EWT/en_ewt-ud-dev.conllu.gz"
SEEDS = (0, 1, 2)
AMBIGUOUS = ("to", "that", "have", "do", "like")
ABLATIONS = {
    "The default": {},
    "One sense a word": {"senses": 1},
    "No spelling": {"spelling": False},
    "No case folding": {"fold_case": False},
    "No discount (d = 0)": {"discount": 1e-9},
    "No merging": {"overshoot": 1.0},
    "One chain": {"chains": 1},
    "α resampled": {"alpha": None},
    "Independent children": {"children": "independent"},
    "No trees (`--sequence`)": {"sequence": True},
    "A class a token (`--emissions tokens`)": {"emissions": "tokens"},
}


@cache
def treebank(name: str) -> Treebank:
    return read_treebank(data_path(f"treebanks/{name}"))


@cache
def scores(name: str, column: str, classes: int | None, seed: int, **changes: object) -> dict:
    class Changed(InfiniteTree):
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            return super().get_params(deep) | changes

    model = Changed(classes=classes, workers=1, random_state=seed)
    model.set_params(**{name: changes[name] for name in ("chains", "emissions") if name in changes})
    return model.fit(treebank(name)).metrics_[column]


def summary(runs: list[dict]) -> str:
    return " / ".join(f"{median(run[name] for run in runs):.1f}" for name in ("many_to_one", "v_measure"))


def targets() -> None:
    print_header("Treebank", "Tags", "Classes", "Many-to-one / V-measure", "Each seed")
    rows = [(WSJ, "xpos", 45), (WSJ, "xpos", None), (EWT, "xpos", 49), (EWT, "upos", 17)]
    rows += [(name, "upos", classes) for name in (GERMAN, VIETNAMESE, CHINESE) for classes in (17, None)]
    for name, column, classes in rows:
        runs = [scores(name, column, classes, seed) for seed in (SEEDS[:1] if name == EWT else SEEDS)]
        count = classes or f"{median(run['classes'] for run in runs)}, inferred"
        print_row(name.split("/")[0], column.upper(), count, summary(runs), ", ".join(summary([run]) for run in runs))


def ablation() -> None:
    print_header("Model", "German, 17 classes, median of three")
    for name, changes in ABLATIONS.items():
        german = [scores(GERMAN, "upos", 17, seed, **changes) for seed in SEEDS]
        print_row(name, summary(german))
    print_row("WSJ sample, 45 classes, `--sequence`", summary([scores(WSJ, "xpos", 45, 0, sequence=True)]))


def tagging() -> None:
    print_header("Trained on EWT train, 49 classes", "Train", "EWT test", "Log probability a word, EWT test")
    test = treebank("UD_English-EWT/en_ewt-ud-test.conllu.gz")
    for preset in ("default", "paper"):
        model = InfiniteTree(preset=preset, classes=49, random_state=0).fit(treebank(EWT))
        tagged = model.tag(test)
        held_out = summary([tagging_scores(tagged.labels, test.xpos)])
        print_row(f"`--preset {preset}`", summary([model.metrics_["xpos"]]), held_out, f"{tagged.log_probability:.3f}")
        if preset == "default":
            news = summary([tagging_scores(model.predict(treebank(WSJ)), treebank(WSJ).xpos)])
    print_row("The default, on the WSJ sample", "", news, "")

    model = InfiniteTree(random_state=0).fit(treebank(EWT))
    print_header(f"Purity against UPOS, {len(model.classes_)} classes", *AMBIGUOUS)
    for name, words, labels in ("EWT train", treebank(EWT), model.labels_), ("EWT test", test, model.predict(test)):
        own = [
            [k if w.lower() == word else None for w, k in zip(words.words, labels, strict=True)] for word in AMBIGUOUS
        ]
        print_row(name, *(f"{tagging_scores(each, words.upos)['many_to_one'] / 100:.2f}" for each in own))


def seeds() -> None:
    """Each tag's seeds are its five commonest words, of those that have it six times in ten."""
    print_header("Other words that get their UPOS", "Tags", "With trees", "With `--sequence`")
    for name, least_share in ((GERMAN, 0.0), (LATIN, 0.03)):
        trees, codebook = treebank(name), defaultdict(list)
        words = [word.lower() for word in trees.words]
        uses, sizes = Counter(words), Counter(trees.upos)
        for (word, tag), count in Counter(zip(words, trees.upos, strict=True)).most_common():
            if sizes[tag] >= least_share * len(words) and count > 0.6 * uses[word] and len(codebook[tag]) < 5:
                codebook[tag].append(word)
        table = pandas.DataFrame({"name": list(codebook), "words": list(map("\n".join, codebook.values()))})
        seeded = {word for own in codebook.values() for word in own}
        others = [at for at, word in enumerate(words) if word not in seeded and trees.upos[at] in codebook]

        shares = []
        for sequence in (False, True):
            models = [InfiniteTree(codebook=table, sequence=sequence, workers=1, random_state=seed) for seed in SEEDS]
            labellings = [model.fit(trees).labels_ for model in models]
            right = [sum(own[at].partition("-")[0] == trees.upos[at] for at in others) for own in labellings]
            shares.append(f"{median(right) / len(others):.0%}")
        print_row(name.split("/")[0], len(codebook), *shares)


def vectors() -> None:
    """Pretrained vectors as a further emission: each word's cells in three k-means partitions join its spelling."""
    print_header("Many-to-one / V-measure, one chain, median of three", "Without", "With word vectors")
    for name in (WSJ, EWT_DEV, GERMAN, LATIN, VIETNAMESE, CHINESE):
        column, classes = ("xpos", 45) if name == WSJ else ("upos", 17)
        trees, settings = treebank(name), resolve_settings(classes=classes)
        words = sorted(set(trees.words))
        embedded = embed_english(words)
        cells = np.array([KMeans(k, random_state=0).fit_predict(embedded) for k in (16, 64, 256)]).T
        row = []
        for text in (None, TextClasses(words, cells)):
            data = training_data(trees, settings, None, text)
            labels = (late_samples(data, settings, seed, 0)[-1].astype(str).tolist() for seed in SEEDS)
            row.append(summary([tagging_scores(each, trees.tags(column)) for each in labels]))
        print_row(name, *row)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["targets", "ablation", "tagging", "seeds"]:
        globals()[part]()
