"""Labels new trees with a run's classes, by exact sum-product over each tree."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from itree.classes.frames import Frames, Member, frame_name, members_of
from itree.classes.labels import tag_name
from itree.classes.lexicon import Lexicon
from itree.classes.lists import LEFT, ONLY_BOUNDARY, RIGHT, Belief, ClassList
from itree.classes.result import TreeResult
from itree.data.treebank import DEPREL, Sentence, Treebank, number_values
from itree.engines import children_of
from itree.errors import InputError

# The lexicon gives a word no class that is this much less likely than its best, unless training did.
_LEAST_LIKELY = 1e-3
_BETA_STEPS = 20  # of EM, in which β is the share of the expected tables


@dataclass(frozen=True)
class Tagging:
    """Each word's likeliest class and its probability (None in a skipped sentence), and the input's probability."""

    labels: list[str | None]
    probabilities: list[float | None]
    log_probability: float  # of the words and their trees, a word, in nats
    unknown_words: int
    by_sentence: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)

    def write(self, treebank: Treebank, path: Path) -> None:
        shown = [None if p is None else f"{p:.3f}" for p in self.probabilities]
        treebank.write(path, {"Class": self.labels, "ClassProb": shown})


def child_lists(heads: Sequence[int], sequence: bool) -> list[dict[int, list[int]]]:
    """For the root (0) and each word (from 1): its children on each side that it has, outward."""
    right: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    left: list[list[int]] = [[] for _ in right]
    for word, head in enumerate(range(len(heads)) if sequence else heads, 1):
        (right if word > head else left)[head].append(word)
    return [{RIGHT: right[i]} | ({} if sequence or i == 0 else {LEFT: left[i][::-1]}) for i in range(len(right))]


class _Stability:
    """How likely training words of one form and class are to keep it under a new seed. One chain cannot tell."""

    def __init__(self, run: TreeResult) -> None:
        classes = run.numbered[1]
        own = np.ones(len(classes)) if run.witnesses is None else run.own_probabilities
        forms, form_of = number_values([word.casefold() for word in run.trained(run.treebank.words)])
        cells, cell_of, counts = np.unique(
            form_of.astype(np.int64) << 32 | classes, return_inverse=True, return_counts=True
        )
        sums, cell_classes = np.bincount(cell_of, own), cells & 0xFFFFFFFF
        # A new form is like the class's other forms, however common each is.
        self._of_class = np.bincount(cell_classes, sums / counts) / np.bincount(cell_classes)
        keys = zip((forms[form] for form in (cells >> 32).tolist()), cell_classes.tolist(), strict=True)
        self._of_form = dict(zip(keys, ((sums + self._of_class[cell_classes]) / (counts + 1)).tolist(), strict=True))

    def __call__(self, word: str, number: int) -> float:
        return self._of_form.get((word.casefold(), number), float(self._of_class[number]))


class _Frames:
    """p(frame | class) for each copy of it, where the run's tokens emitted frames."""

    def __init__(self, run: TreeResult, frames: Frames) -> None:
        self.detailed = run.settings["detailed_frames"]
        self._copies = run.settings["frame_copies"]
        tag_of = dict(zip(run.trained(run.labels), run.split_tags, strict=True))
        self._selected = [[], *(frames.selected.get(tag_of[label], []) for label in run.numbered[0])]
        self._counts = Counter(zip(run.numbered[1] + 1, frames.names, strict=True))
        self._sizes = np.bincount(run.numbered[1] + 1)
        self._shares = defaultdict[str, float](float)
        for (_, frame), count in self._counts.items():
            self._shares[frame] += count / len(run.positions)

    def weighed(self, belief: Belief, members: Container[Member]) -> Belief:
        frames = [frame_name(self._selected[k], members) for k in belief.classes]
        seen = [
            self._counts[k, frame] + self._shares.get(frame, 1e-6)
            for k, frame in zip(belief.classes, frames, strict=True)
        ]
        return Belief(belief.classes, belief.weights * (seen / (self._sizes[belief.classes] + 1)) ** self._copies)


class Tagger:
    """The model's predictive distribution, with the counts of the training words' labels held fixed."""

    def __init__(self, run: TreeResult) -> None:
        treebank, sentences, settings = run.treebank, run.sentences, run.settings
        self.sequence, self.split_tags = settings["sequence"], settings["split_tags"]
        self._emits_vectors = run.emits_vectors
        names, classes = run.numbered
        self.names, classes = ["", *names], classes + 1
        self.tag_of = np.array([run.tags.get(name, "") for name in self.names])
        self.entries = run.entries
        self.lexicon = Lexicon(self.entries, classes[None], len(self.names))
        self.emissions = self.lexicon.emissions(_LEAST_LIKELY)
        self.class_share = np.bincount(classes) / len(classes)
        self._stability = _Stability(run)
        has_frames = (
            settings["frame_copies"] and children_of(settings).emits_frames and settings["emissions"] == "tokens"
        )
        self._frames = _Frames(run, run.frames) if has_frames and run.frames and run.frames.selected else None

        by_side: tuple[list[ClassList], ...] = ([], [])
        remaining = iter(classes.tolist())
        for sentence in sentences:
            z = [0, *(next(remaining) for _ in range(len(sentence)))]
            for head, sides in enumerate(child_lists(treebank.heads[sentence.start : sentence.stop], self.sequence)):
                for side, children in sides.items():
                    by_side[side].append((z[head], tuple(z[child] for child in children)))
        mass = np.full(len(self.names), settings["alpha"] / len(self.names))
        self.sides = [children_of(settings).list_model(lists, mass, settings) for lists in by_side]
        for _ in range(_BETA_STEPS):
            tables = self.sides[LEFT].tables() + self.sides[RIGHT].tables()
            for model in self.sides:
                model.refit(settings["alpha"] * tables / tables.sum())

    def tag(self, treebank: Treebank, skip_invalid: bool, log_emitted: np.ndarray | None = None) -> Tagging:
        """A run on vectors needs `log_emitted`: each word's log probability under each class."""
        if self._emits_vectors and log_emitted is None:
            raise InputError("the run's classes emit numbers; tag with it in Python, by InfiniteTree.load")
        sentences = treebank.sentences if self.sequence else treebank.trees(skip_invalid)
        labels: list[str | None] = [None] * len(treebank.words)
        probabilities: list[float | None] = [None] * len(treebank.words)
        by_sentence, unknown, relations = [], 0, list(treebank.column(DEPREL))
        members = iter(members_of(treebank, sentences, self._frames.detailed) if self._frames else ())
        for sentence in sentences:
            if log_emitted is None:
                entries, log_scale = self.entries.sentence(treebank.words[sentence.start : sentence.stop]), 0.0
                unknown += int((entries >= self.entries.size).sum())
                beliefs = [self._emit(entry, self._given_tag(treebank, sentence, i)) for i, entry in enumerate(entries)]
            else:
                rows = log_emitted[sentence.start : sentence.stop]
                beliefs = [Belief(np.arange(1, len(self.names)), np.exp(row - row.max())) for row in rows]
                log_scale = rows.max(1).sum()
            heads, own = treebank.heads[sentence.start : sentence.stop], relations[sentence.start : sentence.stop]
            log_p, posteriors = self.infer(heads, beliefs)
            below = list(islice(members, len(sentence)))
            if self._frames and set(own) != {"_"}:  # they stay out of log p, which then compares with other runs'
                posteriors = self.infer(heads, list(map(self._frames.weighed, beliefs, below)))[1]
            by_sentence.append(log_p + log_scale)
            for position, (belief, posterior) in enumerate(zip(beliefs, posteriors, strict=True), sentence.start):
                best = int(belief.classes[posterior.argmax()])
                labels[position] = self.names[best]
                probabilities[position] = float(posterior.max()) * self._stability(treebank.words[position], best - 1)
        return Tagging(
            labels, probabilities, float(sum(by_sentence)) / sum(map(len, sentences)), unknown, np.array(by_sentence)
        )

    def _given_tag(self, treebank: Treebank, sentence: Sentence, index: int) -> str | None:
        """The tag whose subclasses the word must take, if tags were split and the input has one that training had."""
        tag = tag_name(treebank.tags(self.split_tags)[sentence.start + index]) if self.split_tags else "_"
        return tag if tag != "_" and tag in self.tag_of else None

    def _emit(self, entry: int, tag: str | None) -> Belief:
        row = slice(*self.emissions.indptr[entry : entry + 2])
        classes, weights = self.emissions.indices[row], self.emissions.data[row]
        if tag is None:
            return Belief(classes, weights)
        if (allowed := self.tag_of[classes] == tag).any():
            return Belief(classes[allowed], weights[allowed])
        classes = np.flatnonzero(self.tag_of == tag)  # the lexicon had ruled the given tag out
        joint = self.lexicon.classes_given(np.array([entry]))[0] * self.lexicon.entry_probability[entry]
        return Belief(classes, joint[classes] / self.class_share[classes])

    def infer(self, heads: Sequence[int], emitted: Sequence[Belief]) -> tuple[float, list[np.ndarray]]:
        """log p(words, tree), and each word's posterior over its candidate classes."""
        lists = child_lists(heads, self.sequence)
        order = [0]
        for word in order:
            order += [child for side in lists[word].values() for child in side]
        inside, summed, log_p = [Belief(ONLY_BOUNDARY, np.ones(1)), *emitted], {}, 0.0
        for word in reversed(order):
            classes, weights = inside[word]
            for side, children in lists[word].items():
                summed[word, side] = self.sides[side].sum_over(classes, [inside[child] for child in children])
                weights = weights * summed[word, side].weights
                log_p += summed[word, side].log_scale
            log_p += np.log(weights.sum())
            inside[word] = Belief(classes, np.maximum(weights / weights.sum(), np.finfo(float).tiny))
        posterior = {0: np.ones(1)}
        for word in order:
            for side, children in lists[word].items():
                if children:
                    outside = posterior[word] / np.maximum(summed[word, side].weights, np.finfo(float).tiny)
                    posterior.update(zip(children, summed[word, side].posteriors(outside), strict=True))
        return log_p, [posterior[word] for word in range(1, len(order))]
