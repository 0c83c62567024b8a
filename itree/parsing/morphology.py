"""Tags and features. An *analysis* is a tag of the grammar with a UPOS, an XPOS and FEATS, as some training word had.

So the columns that are written always belong together. They are predicted through their parts, such as `Case=Acc`.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from itree.classes.contexts import BY_SPELLING, NOBODY, Relatives, word_atoms
from itree.classes.loglinear import LogLinear, Rows, codes
from itree.data.treebank import features_of
from itree.parsing.decoding import CANDIDATES, Choices
from itree.parsing.training import Trees
from itree.parsing.words import Words

_MOST_PARTS, _AGREEING, _READINGS = 160, 3, 4


class Analyses:
    """Numbers a treebank's analyses, in order of tag."""

    def __init__(self, trees: Trees) -> None:
        counts = Counter(zip(trees.tags.tolist(), *trees.columns.T, strict=True))
        distinct = sorted(counts)
        self.tag, self.columns = np.array([each[0] for each in distinct]), [list(each[1:]) for each in distinct]
        self.first_of_tag = np.searchsorted(self.tag, np.arange(1, self.tag[-1] + 1))
        self._cell_codes = np.array(list(map(codes, self.columns)))
        features = [features_of(each[-1]) for each in self.columns]

        parts = [
            [f"upos {upos}", f"xpos {xpos}", *map("=".join, own.items())]
            for (upos, xpos, _), own in zip(self.columns, features, strict=True)
        ]
        uses = Counter[str]()
        for each, own in zip(distinct, parts, strict=True):
            uses.update(dict.fromkeys(own, counts[each]))
        place = {part: self.tag[-1] + 1 + at for at, (part, _) in enumerate(uses.most_common(_MOST_PARTS))}
        rows = [
            [tag, *(place[part] for part in own if part in place)] for tag, own in zip(self.tag, parts, strict=True)
        ]
        indices, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        self.parts = sparse.csr_array((np.ones(len(indices), np.float32), indices, starts))

        self._atoms = {"tag": self.tag.astype(np.int32), "analysis": np.arange(len(distinct), dtype=np.int32)}
        for at, name in enumerate(("upos", "xpos")):
            if len(set(values := codes(each[at] for each in self.columns))) > 1:
                self._atoms[name] = values
        if any(features):
            self._describe(features, self._agreeing(features, trees))

    def _agreeing(self, features: list[dict[str, str]], trees: Trees) -> list[str]:
        """The features that a word and its head most often both have: those by which they can agree."""
        own, head = self.of(trees), Relatives.within(trees.words.first, trees.heads).head
        shared = Counter[str]()
        for (a, b), count in Counter(zip(own[head != NOBODY], own[head[head != NOBODY]], strict=True)).items():
            shared.update({name: count for name in features[a] if name in features[b]})
        return [name for name, _ in shared.most_common(_AGREEING)]

    def _describe(self, features: list[dict[str, str]], agreeing: list[str]) -> None:
        for at, name in enumerate([*agreeing, *[""] * _AGREEING][:_AGREEING]):
            self._atoms[f"feature{at}"] = codes(own.get(name, "") for own in features)
        self._atoms["inflection"] = codes(str([own.get(name) for name in agreeing]) for own in features)
        rest = ([pair for pair in own.items() if pair[0] not in agreeing] for own in features)
        self._atoms["kind"] = codes(map(str, zip(self.tag.tolist(), rest, strict=True)))

    def __len__(self) -> int:
        return len(self.tag)

    def of(self, trees: Trees) -> np.ndarray:
        number = {(tag, *columns): at for at, (tag, columns) in enumerate(zip(self.tag, self.columns, strict=True))}
        return np.array([number[each] for each in zip(trees.tags.tolist(), *trees.columns.T, strict=True)])

    def having(self, cells: Sequence[str]) -> np.ndarray:
        """Which analyses have this UPOS, XPOS and any FEATS. An empty one asks nothing."""
        return ((self._cell_codes[:, : len(cells)] == (wanted := codes(cells))) | (wanted == 0)).all(1)

    def atoms(self, analyses: np.ndarray) -> dict[str, np.ndarray]:
        return {name: values[analyses] for name, values in self._atoms.items()}

    def agreement(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each agreeing feature: whether both analyses have it, and whether its value is the same."""
        code = np.zeros(len(first), np.int8)
        for at in range(_AGREEING * ("inflection" in self._atoms)):
            a, b = (self._atoms[f"feature{at}"][each] for each in (first, second))
            code = 3 * code + ((a != 0) & (b != 0)) * (np.int8(1) + (a == b))
        return code

    def harmony(self, choices: Choices, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How well each pair of words could agree, given their likeliest analyses: a band of Σ √(p q) where they do."""
        if "inflection" not in self._atoms:
            return np.zeros(len(first), np.int8)
        inflection, weight = self._atoms["inflection"][choices.values].T, np.sqrt(choices.probabilities()).T
        inflection, weight = np.ascontiguousarray(inflection[:_READINGS]), weight[:_READINGS].astype(np.float32, "C")
        overlap, others, other_weights = np.zeros(len(first), np.float32), inflection[:, second], weight[:, second]
        for own, own_weight in zip(inflection, weight, strict=True):
            overlap += own_weight[first] * (other_weights * (others == own[first])).sum(0)
        return np.searchsorted([0.01, 0.15, 0.3, 0.5, 0.75], overlap).astype(np.int8) * (first != NOBODY)

    def by_tag(self, probabilities: np.ndarray) -> np.ndarray:
        """Summed over each tag's analyses, after a column of zeros for the boundary."""
        return np.pad(np.add.reduceat(probabilities, self.first_of_tag, axis=1), ((0, 0), (1, 0)))


class Analyser:
    """p(analysis | the words of the sentence)."""

    def __init__(self, analyses: Analyses, trees: Trees) -> None:
        taught = trees.is_annotated if trees.is_annotated.any() else slice(None)
        atoms, answers = Rows(word_atoms(trees.words.atoms), taught), analyses.of(trees)[taught]
        self._model = LogLinear(BY_SPELLING, atoms, answers, analyses.parts, rate=0.12)

    def __call__(self, words: Words) -> np.ndarray:
        scores = self._model.scores(word_atoms(words.atoms))
        weights = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -40))
        return weights / weights.sum(1, keepdims=True)


def likeliest(probabilities: np.ndarray) -> Choices:
    """Of each word's analyses."""
    values, kept = Choices.best(probabilities, CANDIDATES)
    with np.errstate(divide="ignore"):
        return Choices(values, np.log(np.maximum(kept, 0)))
