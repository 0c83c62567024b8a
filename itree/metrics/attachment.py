"""How well a parse agrees with gold trees."""

import io
import logging
from itertools import zip_longest

import numpy as np

from itree.data.surface import well_formed
from itree.data.treebank import DEPREL, DEPS, FEATS, HEAD, LEMMA, UPOS, XPOS, Treebank, is_punctuation
from itree.errors import InputError

_SPANS = {"token_f1": "Tokens", "sentence_f1": "Sentences", "word_f1": "Words"}
_COLUMNS = {"upos": ("UPOS", UPOS), "xpos": ("XPOS", XPOS), "feats": ("UFeats", FEATS), "lemmas": ("Lemmas", LEMMA)}
_COLUMNS |= {"uas": ("UAS", HEAD), "las": ("LAS", DEPREL)}
_log = logging.getLogger(__name__)


def attachment_scores(gold: Treebank, predicted: Treebank) -> dict[str, float | None]:
    """In percent, as UD's scorer gives them: the two may split the same text differently.

    A relation's subtype is ignored. A score is None if the gold trees lack its column, and those without punctuation
    are None unless both have the same words. A gold head or relation that is `_` is not scored.
    """
    if max(gold.heads) < 0:
        raise InputError(f"{gold.sentences[0].file}: no word has a head; give gold trees")
    has_same_words = _words(gold) == _words(predicted)
    scores: dict[str, float | None] = {"words": len(gold.words), "uas": None, "uas_without_punctuation": None}
    scores |= {"las": None, "las_without_punctuation": None}
    if not (has_same_words and any(sentence.fault for sentence in (*gold.sentences, *predicted.sentences))):
        scores |= _aligned_scores(gold, predicted)
    return scores | _word_by_word(gold, predicted) if has_same_words else scores


def _words(treebank: Treebank) -> list[list[str]]:
    return [["".join(word.split()) for word in treebank.words_of(sentence)] for sentence in treebank.sentences]


def _aligned_scores(gold: Treebank, predicted: Treebank) -> dict[str, float | None]:
    from udtools import udeval

    loaded = []
    for treebank in (gold, predicted):
        treebank.trees(skip_invalid=False)
        lines = well_formed(treebank).edited_lines({}, {DEPS: ["_"] * len(treebank.words)})
        text = "\n".join(lines) + "\n"
        loaded.append(udeval.load_conllu(io.StringIO(text), "", {"multiple_roots_okay": True}))
    if (ours := "".join(loaded[1].characters)) != (theirs := "".join(loaded[0].characters)):
        at = next(at for at, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b)
        sentence = predicted.sentences[sum(each.end <= at for each in loaded[1].sentences[:-1])]
        raise InputError(
            f"{sentence.file}:{sentence.line}: not the words of {gold.sentences[0].file}: "
            f"it has {ours[at : at + 20]!r} for {theirs[at : at + 20]!r}; give the same text"
        )
    found = udeval.evaluate(*loaded)
    filled = {key: name for key, (name, column) in _COLUMNS.items() if set(gold.column(column)) != {"_"}}
    return dict.fromkeys(_COLUMNS) | {key: 100 * found[name].f1 for key, name in (_SPANS | filled).items()}


def _word_by_word(gold: Treebank, predicted: Treebank) -> dict[str, float | None]:
    attached = np.equal(gold.heads, predicted.heads)
    relations = [[relation.partition(":")[0] for relation in each.column(DEPREL)] for each in (gold, predicted)]
    labelled = attached & (np.array(relations[0]) == np.array(relations[1]))
    has_head = np.array(gold.heads) >= 0
    has_relation = has_head & (np.array(relations[0]) != "_")
    if not has_head.all():
        _log.warning(f"Only {has_head.sum():,} of the {len(has_head):,} gold words have a head, and they are scored.")
    # CoNLL-X has other tags in the column of UPOS, and then a word's characters say what is punctuation.
    has_upos = "PUNCT" in gold.upos
    tagged = zip(gold.words, gold.upos, strict=True)
    words = np.array([tag != "PUNCT" if has_upos and tag != "_" else not is_punctuation(word) for word, tag in tagged])

    def percent(right: np.ndarray, counted: np.ndarray) -> float | None:
        return float(100 * right[counted].mean()) if counted.any() else None

    return {
        "uas": percent(attached, has_head),
        "uas_without_punctuation": percent(attached, has_head & words),
        "las": percent(labelled, has_relation),
        "las_without_punctuation": percent(labelled, has_relation & words),
    }
