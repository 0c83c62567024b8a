"""A digest of what each engine and preset gives from one seed: `python -m benchmarks.digests`.

It uses public names only. Two commits that print the same table on one machine give the same labels and forests.
"""

import hashlib
from pathlib import Path

import numpy as np

from benchmarks.common import print_header, print_row
from itree import read_treebank
from itree_samplers import HLDA, InfiniteTree, NestedHDP
from nfntm import NFNTM
from tests.planted import plant, trees

TREES = [
    *(
        InfiniteTree(preset=preset, children=children, sweeps=20)
        for preset in ("default", "paper")
        for children in ("independent", "simultaneous", "markov")
    ),
    InfiniteTree(classes=8),
    InfiniteTree(sequence=True),
    InfiniteTree(split_tags="upos", sweeps=30),
]
TOPICS = [
    NestedHDP(sweeps=60, chains=2),
    NestedHDP(depth=1, sweeps=40),
    HLDA(sweeps=40),
    NFNTM(max_topics=30),
    NFNTM(max_topics=30, structure="flat", chains=2),
    *(
        NFNTM(preset="paper", max_topics=30, epochs=8, **ablation)
        for ablation in ({}, {"posterior": "gaussian"}, {"structure": "random"}, {"structure": "flat"})
    ),
]


def digest(*parts: object) -> str:
    content = (part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(content)).hexdigest()[:12]


def main() -> None:
    treebank = read_treebank(Path(__file__).parent.parent / "docs/demo/treebank.conllu")
    corpus, _ = plant(trees(3, 3), 600, 400, 60, seed=0)
    print_header("Model", "Digest")
    for model in TREES:
        name = " ".join(repr(model).split())
        model.set_params(random_state=0).fit(treebank)
        print_row(name, digest(model.labels_, model.predict(treebank), round(model.score(treebank), 9)))
    for model in TOPICS:
        name = " ".join(repr(model).split())
        forest = model.set_params(random_state=0).fit(corpus).forest_
        print_row(name, digest(forest.parents, forest.topic_word, forest.weights, model.doc_topics_))


if __name__ == "__main__":
    main()
