"""Classes planted in simulated trees are found again."""

import numpy as np
import pytest

from itree import tagging_scores
from itree_samplers import InfiniteTree
from tree_cases import every_model

CLASSES = 4
# For each head (0 is the root) and side: the lists of children that it may take.
GRAMMAR = {
    0: ([[]], [[1]]),
    1: ([[2], [2], [4, 2]], [[2], [2, 4], []]),
    2: ([[3], [3], [4, 3]], [[]]),
    3: ([[]], [[]]),
    4: ([[]], [[], [], [3]]),
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """UPOS holds the planted class and XPOS a coarser tag. One word in twenty is shared by all classes."""
    rng, lines = np.random.default_rng(0), []

    def grow(z, head):
        me = {"z": z, "head": head}
        left, right = (lists[rng.integers(len(lists))] for lists in GRAMMAR[z])
        return [w for part in (*(grow(c, me) for c in left[::-1]), [me], *(grow(c, me) for c in right)) for w in part]

    for _ in range(300):
        words = grow(0, None)
        place = {id(word): index for index, word in enumerate(words)}
        for index, word in enumerate(words[1:], 1):
            form = "shared" if rng.random() < 0.05 else f"w{rng.integers(25) * CLASSES + word['z']}"
            lines.append(f"{index}\t{form}\t_\t{word['z']}\tT{word['z'] % 2}\t_\t{place[id(word['head'])]}\t_\t_\t_")
        lines.append("")
    path = tmp_path_factory.mktemp("planted") / "planted.conllu"
    path.write_text("\n".join(lines))
    return path


@every_model
def test_planted_classes_are_recovered(planted, kind, classes, split):
    model = InfiniteTree(
        preset="paper",
        children="markov" if kind == "sequence" else kind,
        sequence=kind == "sequence",
        classes=classes and (4 if split else 8),
        split_tags="xpos" if split else None,
        rho=0.1,
        sweeps=400,
        random_state=0,
    ).fit(planted)
    truth = [line.split("\t")[3] for line in planted.read_text().splitlines() if line]
    scores = tagging_scores(model.labels_, truth)
    assert scores["many_to_one"] > 95
    # A class may be split by its contexts, which a model without the trees or the siblings has reason to do.
    assert scores["v_measure"] > 75
