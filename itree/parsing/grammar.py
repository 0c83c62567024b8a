"""The part of the parser that depends on classes, estimated from one chain's samples.

A child's tag is drawn given the head's class, the side and the previous child's tag. That context backs off in two
ways at once, forgetting the sibling or the head's subclass, and the two estimates are multiplied over their common
ancestor. The child's subclass follows. With one subclass a tag, this is the unsplit grammar.
"""

import numpy as np

from itree.classes.lexicon import Entries, Lexicon
from itree.errors import InputError
from itree.parsing.derivations import Derivations, count, witten_bell

MAX_TABLE_CELLS = 100_000_000
# Chosen on development data.
TAG_SMOOTHING = 2.0
SPLIT_SMOOTHING = 4.0
SUBCLASS_SMOOTHING = 10.0
WORD_SMOOTHING = 0.2, 1.0  # of a word's tags, and of its subclasses
FLOOR = 0.02  # of p(word | tag), which every subclass keeps


class Grammar:
    """Classes are numbered in order of tag; tag 0 and class 0 are the start and the stop.

    `row[side, head tag, previous tag] + head subclass` is a context's row in `tag_weight` (p of each tag, and of the
    stop). `subclass_weight[side, is a later child, head's class]` has p of each class given its tag.
    """

    def __init__(self, trees: Derivations, entries: Entries, tags: np.ndarray, samples: np.ndarray) -> None:
        """`tags` has each word's tag, from 1. `samples` has rows of subclasses, whose counts are averaged."""
        self.tag_of, classes = number_classes(tags, samples)
        self.first_class = np.searchsorted(self.tag_of, np.arange(tags.max() + 2)).astype(np.intp)
        self.lexicon = Lexicon(entries, classes, len(self.tag_of), WORD_SMOOTHING[int(classes.max() > tags.max())])
        self._weight = 1 / len(samples)
        size = count((len(self.tag_of),), classes, weight=self._weight)
        size[0] = 1
        self.class_share = self._within_tags(size[None])[0]

        classes, tags = np.pad(classes, ((0, 0), (0, 1))), np.append(tags, 0)
        self._estimate_tags(trees, tags, classes)
        self._estimate_subclasses(trees, tags, classes)
        roots = count((len(self.tag_of),), classes[:, trees.roots], weight=self._weight)[None]
        root_tags = witten_bell(self._by_tag(roots), self._by_tag(size[None]) / size.sum(), TAG_SMOOTHING)
        self.root_weight = (root_tags[:, self.tag_of] * self._subclasses(roots, self.class_share))[0].astype(float)

    def _by_tag(self, by_class: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_class, self.first_class[:-1], axis=-1)

    def _within_tags(self, weights: np.ndarray) -> np.ndarray:
        return weights / self._by_tag(weights)[..., self.tag_of]

    def _subclasses(self, counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return self._within_tags(counts + SUBCLASS_SMOOTHING * prior)

    def _estimate_tags(self, trees: Derivations, tags: np.ndarray, classes: np.ndarray) -> None:
        tag_count, sizes = len(self.first_class) - 1, np.diff(self.first_class)
        side, head, previous = trees.side, tags[trees.head], tags[trees.previous]
        later = previous > 0
        # General contexts know only whether there is a previous child. Specific ones, which follow them, know its tag.
        general = np.arange(2 * tag_count * 2).reshape(2, tag_count, 2)
        context = np.repeat(general, [1, tag_count - 1], axis=2)
        seen = np.nonzero(count(context.shape, side[later], head[later], previous[later]))
        context[seen] = general.size + np.arange(len(seen[0]))
        context_tag = np.append(np.indices(general.shape)[1], seen[1])
        first_row = np.append(0, sizes[context_tag].cumsum())
        if max(first_row[-1] * tag_count, 4 * len(self.tag_of) ** 2) > MAX_TABLE_CELLS:
            raise InputError(f"{len(self.tag_of) - 1:,} classes are too many to parse with; train with fewer --classes")
        self.row = first_row[context].astype(np.intp)

        shape, subclass = (first_row[-1], tag_count), classes[:, trees.head] - self.first_class[head]
        general_row, outcome = first_row[general[side, head, later.astype(int)]], tags[trees.outcome]
        rows = np.hstack([general_row + subclass, (self.row[side, head, previous] + subclass)[:, later]])
        by_row = count(shape, rows, np.append(outcome, outcome[later]), weight=self._weight)
        by_context = np.add.reduceat(by_row, first_row[:-1], axis=0)

        split = first_row[general.size]  # where the specific rows begin
        context_of = np.repeat(np.arange(len(context_tag)), sizes[context_tag])
        parent = np.append(general, general[seen[0], seen[1], 1])
        parent_row = first_row[parent[context_of]] + np.arange(shape[0]) - first_row[context_of]

        anywhere = by_context[: general.size].reshape(*general.shape, -1).sum(1, keepdims=True) + 0.5
        anywhere = np.broadcast_to(anywhere / anywhere.sum(-1, keepdims=True), (*general.shape, tag_count))
        unsplit = witten_bell(by_context[: general.size], anywhere.reshape(general.size, -1), TAG_SMOOTHING)
        with_sibling = witten_bell(by_context[general.size :], unsplit[parent[general.size :]], TAG_SMOOTHING)
        unsplit = np.vstack([unsplit, with_sibling])[context_of]
        alone = (sizes[context_tag[context_of]] == 1)[:, None]  # a tag's only subclass has nothing to add
        refined = np.where(
            alone[:split], unsplit[:split], witten_bell(by_row[:split], unsplit[:split], SPLIT_SMOOTHING)
        )
        prior = unsplit[split:] * (refined / unsplit[:split])[parent_row[split:]]
        specific = witten_bell(by_row[split:], prior / prior.sum(1, keepdims=True), SPLIT_SMOOTHING)
        self.tag_weight = np.asfortranarray(
            np.vstack([refined, np.where(alone[split:], unsplit[split:], specific)]), np.float32
        )

    def _estimate_subclasses(self, trees: Derivations, tags: np.ndarray, classes: np.ndarray) -> None:
        size, later = len(self.tag_of), (tags[trees.previous] > 0).astype(int)
        cells = trees.side, later, classes[:, trees.head], classes[:, trees.outcome]
        by_class = count((2, 2, size, size), *cells, weight=self._weight)
        unsplit = self._subclasses(np.add.reduceat(by_class, self.first_class[:-1], axis=2), self.class_share)[
            :, :, self.tag_of
        ]
        alone = (np.diff(self.first_class)[self.tag_of] == 1)[:, None]
        self.subclass_weight = np.ascontiguousarray(
            np.where(alone, unsplit, self._subclasses(by_class, unsplit)), np.float32
        )

    def word_ratios(self, entries: np.ndarray, node: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """p(word | class) / p(word | tag) = p(class | word, tag) / p(class | tag), for all states of some nodes."""
        weights = self.lexicon.weights(entries[node], classes)
        return (1 - FLOOR) * weights / np.bincount(node, weights)[node] / self.class_share[classes] + FLOOR


def number_classes(tags: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's tag, and the samples in a grammar's numbering."""
    pairs, classes = np.unique(tags.astype(np.int64) << 32 | samples, return_inverse=True)
    return np.append(0, pairs >> 32), 1 + classes.reshape(samples.shape)
