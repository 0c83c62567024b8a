"""Finds doubtful annotation: where a classifier that never saw the sentence would have chosen otherwise."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from itree.classes.contexts import (
    BY_SPELLING,
    NOBODY,
    Lazy,
    Relatives,
    descends,
    distance_band,
    of,
    spelling_atoms,
    tree_atoms,
    words_between,
)
from itree.classes.lexicon import ranges
from itree.classes.loglinear import Atoms, LogLinear, Rows, best_of_groups, codes
from itree.classes.missing_tags import TAG_TEMPLATES, tag_atoms
from itree.classes.reasons import head_reasons, label_reasons
from itree.data.treebank import DEPREL, FEATS, INFERRED, LEMMA, TAG_COLUMNS, Treebank, number_values, sentence_starts
from itree.data.writing import write_csv
from itree.errors import InputError, check_choice

COLUMNS = (*TAG_COLUMNS, "feats", "head", "deprel")
_RELATION_TEMPLATES = """tag+side word+side word+tag tag+head_tag+side tag+head_tag+distance word+head_tag+side
    tag+head_word+side word+head_word tag+head_relation+side tag+head_tag+head_relation tag+relations_below+side
    tag+relations_below+head_tag first_child_word+tag+head_tag first_child_word+head_word other+head_other+side
    features+tag+head_tag tag+side+left_sibling_relation tag+side+right_sibling_relation word+right_sibling_relation
    tag+side+first_sibling_relation+head_tag tag+side+head_features tag+previous_tag+next_tag"""
_FEATURE_TEMPLATES = f"""{BY_SPELLING} tag other word+tag word+other word+relation lemma+tag lemma+suffix2 tag+suffix2
    tag+relation relation+first_child_word relation+head_features head_features+tag previous_features+tag
    next_features+tag first_child_features+first_child_relation last_child_features+last_child_relation
    tag+relations_below word+head_relation"""
_HEAD_TEMPLATES = """crossed crossed+relation relation+new_tag+new_side relation+new_distance
    relation+tag+new_tag+new_distance relation+new_relation+new_side relation+new_word word+new_word
    word+new_tag+new_side word+new_relation+new_side relation+new_tag+gap+new_side tag+new_tag+new_side+crossed
    first_child_word+new_word first_child_word+new_tag+relation relation+other+new_other
    relation+features+new_features word+new_distance word+new_side+crossed+new_own_side
    relation+new_side+new_first_child_relation+is_edge relation+new_side+is_edge word+is_edge+new_relation
    relation+tag+new_tag+new_next_tag+previous_tag relation+tag+new_tag+new_previous_tag+next_tag"""
_FOLDS, _REACH, _MOST_WORDS_SHOWN = 5, 8, 80


class Suspect(NamedTuple):
    sentence: int  # from 1
    sent_id: str
    word: int  # its ID
    form: str
    given: str
    suggested: str
    score: float  # the log of the odds of the suggested value against the given one, less a discount for rare ones
    column: str
    text: str  # the sentence, with the word in brackets
    reason: str


class _Doubt(NamedTuple):
    word: int
    given: str
    suggested: str
    score: float
    reason: str


def wanted_columns(treebank: Treebank, column: str | None, tags: str | None = None) -> list[str]:
    """By default all that are filled, but of two columns of tags only `tags`, or else UPOS."""
    check_choice("column", column, (None, *COLUMNS))
    filled, file = _filled_columns(treebank), treebank.sentences[0].file
    if not filled or column not in (None, *filled):
        remedy = f"give --column {filled[0]}" if filled else "give an annotated treebank"
        raise InputError(f"{file}: no {column.upper() if column else 'annotation'} to check; {remedy}")
    return [column] if column else [name for name in filled if name == (tags or filled[0]) or name not in TAG_COLUMNS]


def _filled_columns(treebank: Treebank) -> list[str]:
    filled = {
        name: any(cell != "_" for cell in treebank.column(at)) for name, at in (("feats", FEATS), ("deprel", DEPREL))
    }
    filled["head"] = not all(sentence.fault for sentence in treebank.sentences)
    return [name for name in COLUMNS if filled.get(name) or name in treebank.filled_tag_columns()]


def find_suspects(treebank: Treebank, columns: Sequence[str]) -> list[Suspect]:
    """The most doubtful first. An annotated typo is odd on purpose, and an inferred head is no annotation."""
    is_typo = [
        "Typo=Yes" in features or correct
        for features, correct in zip(treebank.column(FEATS), treebank.misc("CorrectForm"), strict=True)
    ]
    is_inferred = treebank.misc(INFERRED)
    checker, ids, suspects = _Checker(treebank), treebank.sentence_ids(), []
    for column in columns:
        for word, given, suggested, score, reason in checker.heads() if column == "head" else checker.labels(column):
            if is_typo[word] or (column == "head" and is_inferred[word]):
                continue
            sentence = treebank.sentences[number := int(checker.sentence[word])]
            shown = range(max(sentence.start, word - _MOST_WORDS_SHOWN), min(sentence.stop, word + _MOST_WORDS_SHOWN))
            text = " ".join(f"[{treebank.words[at]}]" if at == word else treebank.words[at] for at in shown)
            text = "… " * (shown.start > sentence.start) + text + " …" * (shown.stop < sentence.stop)
            place = number + 1, ids[number] or "", word - sentence.start + 1, treebank.words[word]
            suspects.append(Suspect(*place, given, suggested, round(score, 2), column, text, reason))
    return sorted(suspects, key=lambda each: -each.score)


class _Checker:
    def __init__(self, treebank: Treebank) -> None:
        self._treebank, sentences = treebank, treebank.sentences
        self.sentence = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
        self._is_tree = np.array([not sentence.fault for sentence in sentences])[self.sentence]
        first, heads = sentence_starts(sentences), np.array(treebank.heads) * self._is_tree
        self._relatives = Relatives.within(first, heads)
        main, other = sorted(TAG_COLUMNS, key=lambda name: name not in treebank.filled_tag_columns())
        cells = {
            "upos": treebank.upos,
            "xpos": treebank.xpos,
            "feats": treebank.column(FEATS),
            "deprel": treebank.column(DEPREL),
        }
        self._cells = {name: np.array(list(each), object) for name, each in cells.items()}
        described = {"tag": main, "other": other, "features": "feats", "relation": "deprel"}
        atoms = {atom: codes(self._cells[name]) for atom, name in described.items()}
        atoms |= {"first": first, "lemma": codes(treebank.column(LEMMA))}
        self._atoms = tree_atoms(spelling_atoms(treebank.words) | atoms, heads)

        words, tags, head = (
            np.array([word.lower() for word in treebank.words], object),
            self._cells[main],
            self._relatives.head,
        )
        self._facts = pandas.DataFrame(
            self._cells
            | {
                "form": words,
                "ending": [word[-2:] for word in words],
                "tag": tags,
                "head_tag": np.append(tags, "")[head],
                "head_form": np.append(words, "")[head],
                "head_feats": np.append(self._cells["feats"], "")[head],
                "side": np.select([head == NOBODY, head < np.arange(len(head))], ["", "after"], "before"),
                "first_child": np.append(words, "")[self._relatives.first_child],
            },
            dtype=object,
        )

    def _cross_validated(self, taught: np.ndarray, judge: Callable[[np.ndarray, np.ndarray], None]) -> None:
        for fold in range(_FOLDS):
            held_out = self.sentence % _FOLDS == fold
            if (taught & ~held_out).any() and (taught & held_out).any():
                judge(np.flatnonzero(taught & ~held_out), np.flatnonzero(taught & held_out))

    def _task(
        self, column: str, names: list[str], given: np.ndarray
    ) -> tuple[str, Atoms, int | sparse.csr_array, np.ndarray]:
        """The templates, the atoms, the classes, and the words that have a value."""
        filled = self._cells[column] != "_"
        if column == "deprel":
            return _RELATION_TEMPLATES, self._atoms, len(names), filled & self._is_tree
        if column == "feats":
            parts = MultiLabelBinarizer(sparse_output=True).fit_transform([set(name.split("|")) for name in names])
            in_annotated_sentence = np.bincount(self.sentence, filled)[self.sentence] > 0
            return _FEATURE_TEMPLATES, self._atoms, sparse.csr_array(parts, dtype=np.float32), in_annotated_sentence
        return (
            TAG_TEMPLATES,
            tag_atoms(self._treebank, self._treebank.sentences, column, filled, tag=given),
            len(names),
            filled,
        )

    def labels(self, column: str) -> Iterator[_Doubt]:
        names, given = number_values(self._cells[column].tolist())
        templates, atoms, classes, taught = self._task(column, names, given)
        best, odds, is_seen = given.copy(), np.zeros(len(given)), np.bincount(given[taught], minlength=len(names)) > 0

        def judge(training: np.ndarray, judged: np.ndarray) -> None:
            model = LogLinear(templates, Rows(atoms, training), given[training], classes)
            for rows in np.array_split(judged, 1 + len(judged) * len(names) // 10**7):
                scores = np.where(is_seen, model.scores(Rows(atoms, rows)), -np.inf)
                best[rows], odds[rows] = scores.argmax(1), scores.max(1) - scores[np.arange(len(rows)), given[rows]]

        self._cross_validated(taught, judge)
        if column not in TAG_COLUMNS:
            odds -= 2 * _deliberateness(names, given, best)
        words = np.flatnonzero(odds > 0)
        shown = [_differences(names[given[at]], names[best[at]], column) for at in words]
        reasons = label_reasons(self._facts, column, taught, words, np.array(names, object)[best[words]], shown)
        for word, pair, reason in zip(words.tolist(), shown, reasons, strict=True):
            yield _Doubt(word, *pair, float(odds[word]), reason)

    def heads(self) -> Iterator[_Doubt]:
        head, own = self._relatives.head, np.arange(len(self.sentence))
        start, stop = (np.searchsorted(self.sentence, self.sentence, side) for side in ("left", "right"))
        child, new = self._candidate_heads(start, stop)
        crossed, gap = words_between(head, child, new, start)
        offset = np.where(new == NOBODY, 0, child - new)
        edges = (of(each, new) for each in (self._relatives.first_child, self._relatives.last_child))
        pair = {"crossed": crossed, "gap": gap, "new_side": np.sign(offset), "new_distance": distance_band(offset)}
        pair |= {
            "new_own_side": of(self._atoms["side"], new),
            "is_edge": (child <= next(edges)) | (child >= next(edges)),
        }
        starts, is_given = np.searchsorted(child, np.arange(len(own) + 1)), new == head[child]
        given, scores = np.flatnonzero(is_given), np.zeros(len(child))

        def judge(training: np.ndarray, judged: np.ndarray) -> None:
            atoms = Lazy(Rows(self._atoms, child, pair), {"new": new}, self._atoms)
            rows, others = (ranges(starts[each], starts[each + 1])[1] for each in (training, judged))
            groups, answers = np.append(0, np.diff(starts)[training].cumsum()), (given - starts[:-1])[training]
            scores[others] = LogLinear(_HEAD_TEMPLATES, Rows(atoms, rows), answers, starts=groups).scores(
                Rows(atoms, others)
            )[:, 0]

        self._cross_validated(self._is_tree, judge)
        best = best_of_groups(scores, starts)
        words = np.flatnonzero(scores[best] > scores[given])
        reasons = head_reasons(self._facts, child, new, crossed > 0, is_given, given[words], best[words])

        def named(row: int) -> str:
            return (
                "0 (the root)"
                if new[row] == NOBODY
                else f"{new[row] - start[child[row]] + 1} ({self._treebank.words[new[row]]})"
            )

        for word, reason in zip(words.tolist(), reasons, strict=True):
            yield _Doubt(
                word, named(given[word]), named(best[word]), float(scores[best[word]] - scores[given[word]]), reason
            )

    def _candidate_heads(self, start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word with its own head, its head's head, and the near words that do not descend from it.

        A word that has a head keeps one, so that a suggestion leaves a tree.
        """
        head, own = self._relatives.head, np.arange(len(start))
        child, new = ranges(np.maximum(start, own - _REACH), np.minimum(stop, own + _REACH + 1))
        is_free = ~descends(head, new, child)
        child, new = child[is_free], new[is_free]
        has_grandparent = (grandparent := self._relatives.grandparent) != NOBODY
        pairs = np.concatenate(
            [child << 32 | new + 1, own << 32 | head + 1, (own << 32 | grandparent + 1)[has_grandparent]]
        )
        pairs = np.unique(pairs)
        return pairs >> 32, (pairs & 0xFFFFFFFF) - 1


def _deliberateness(names: list[str], given: np.ndarray, suggested: np.ndarray) -> np.ndarray:
    """The log of how much rarer each given value is than the suggested one. Of features, the rarest one counts.

    Nobody writes `reparandum` or `Typo=Yes` by accident. But a value that occurs only once may be misspelt.
    """
    sizes, uses = np.bincount(given), Counter[str]()
    for name, size in zip(names, sizes.tolist(), strict=True):
        uses.update(dict.fromkeys(name.split("|"), size))
    rarest = np.array([min(uses[part] for part in name.split("|")) for name in names])
    return np.log(np.maximum(rarest[suggested] / rarest[given], 1)) * (rarest[given] > 1)


def _differences(given: str, suggested: str, column: str) -> tuple[str, str]:
    """Of features, only those in which the two differ."""
    if column != "feats":
        return given, suggested

    def lacking(own: str, other: str) -> str:
        return "|".join(each for each in own.split("|") if each not in other.split("|")) or "_"

    return lacking(given, suggested), lacking(suggested, given)


def write_suspects(path: Path, suspects: list[Suspect]) -> None:
    write_csv(path, Suspect._fields, suspects)
