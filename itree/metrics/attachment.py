"""How many words a parser attached to the right head."""

import numpy as np

from itree.data.treebank import DEPREL, Treebank, is_punctuation
from itree.errors import InputError


def attachment_scores(gold: Treebank, predicted: Treebank) -> dict[str, float | None]:
    """Unlabelled and labelled attachment, in percent. As in the UD evaluation, a relation's subtype is ignored.

    The labelled scores are None if the gold trees have no relations.
    """
    for expected, found in zip(gold.sentences, predicted.sentences, strict=False):
        if gold.words[expected.start : expected.stop] != predicted.words[found.start : found.stop]:
            raise InputError(
                f"{found.file}:{found.line}: not the words of {expected.file}:{expected.line}; give the same sentences"
            )
    if len(gold.sentences) != len(predicted.sentences):
        raise InputError(
            f"{predicted.sentences[0].file}: {len(predicted.sentences):,} sentences against "
            f"{len(gold.sentences):,} gold ones; give the same sentences"
        )
    if max(gold.heads) < 0:
        raise InputError(f"{gold.sentences[0].file}: no word has a head; give gold trees")
    attached = np.equal(gold.heads, predicted.heads)
    relations = [[relation.partition(":")[0] for relation in each.column(DEPREL)] for each in (gold, predicted)]
    labelled = attached & (np.array(relations[0]) == np.array(relations[1])) if set(relations[0]) != {"_"} else None
    # CoNLL-X has other tags in the column of UPOS, and then a word's characters say what is punctuation.
    has_upos = "PUNCT" in gold.upos
    tagged = zip(gold.words, gold.upos, strict=True)
    words = np.array([tag != "PUNCT" if has_upos and tag != "_" else not is_punctuation(word) for word, tag in tagged])

    def percent(right: np.ndarray | None, counted: np.ndarray) -> float | None:
        return float(100 * right[counted].mean()) if right is not None and counted.any() else None

    every = np.ones_like(words)
    return {
        "words": len(attached),
        "uas": percent(attached, every),
        "uas_without_punctuation": percent(attached, words),
        "las": percent(labelled, every),
        "las_without_punctuation": percent(labelled, words),
    }
