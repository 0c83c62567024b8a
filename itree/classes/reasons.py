"""Why a suspect is one, as a count that the reader can check in the treebank."""

from collections.abc import Sequence

import numpy as np
import pandas

from itree.classes.contexts import NOBODY

_PHRASES = {
    "form": "the form “{}”",
    "ending": "the ending -{}",
    "tag": "the tag {}",
    "upos": "the UPOS {}",
    "xpos": "the XPOS {}",
    "deprel": "the relation {}",
    "head_tag": "a head tagged {}",
    "head_form": "the head “{}”",
    "head_feats": "a head with {}",
    "side": "a place {} it",
    "first_child": "the first dependent “{}”",
}
_TAG_GROUPS = "form form+deprel deprel upos xpos deprel+head_tag+side ending+deprel first_child+deprel"
_GROUPS = {
    "upos": _TAG_GROUPS,
    "xpos": _TAG_GROUPS,
    "feats": "form+tag form+deprel xpos form+xpos ending+tag tag+deprel tag+deprel+head_feats tag+first_child",
    "deprel": "form form+tag form+head_tag tag+head_tag+side form+head_form tag+head_form tag+first_child+head_tag",
}


def _phrase(fact: str, value: str) -> str:
    return _PHRASES[fact].format(value) if value else "no dependent" if fact == "first_child" else "no head"


def label_reasons(
    facts: pandas.DataFrame,
    column: str,
    counted: np.ndarray,
    words: np.ndarray,
    suggested: np.ndarray,
    shown: Sequence[tuple[str, str]],
) -> list[str]:
    """For each of `words`, the group of other `counted` words in which the suggested value most clearly prevails."""
    groups = [names for group in _GROUPS[column].split() if column not in (names := group.split("+"))]
    label, values = pandas.factorize(facts[column])
    counts = np.zeros((len(groups), 3, len(words)), int)  # all others, those with the suggested value, and the given
    for row, names in zip(counts, groups, strict=True):
        group = facts.groupby(names, sort=False).ngroup().to_numpy()
        cells = np.sort((group * len(values) + label)[counted])
        for at, (low, size) in enumerate(((0, len(values)), (values.get_indexer(suggested), 1), (label[words], 1))):
            first = group[words] * len(values) + low
            row[at] = np.searchsorted(cells, first + size) - np.searchsorted(cells, first) - (at != 1)
    total, agreeing, disagreeing = counts.transpose(1, 0, 2)
    best = ((agreeing / (total + 2)) * np.log((agreeing + 1) / (disagreeing + 1))).argmax(0)
    reasons, columns = [], {name: facts[name].to_numpy() for name in _PHRASES}
    for at, (word, group, (given, wanted)) in enumerate(zip(words, best, shown, strict=True)):
        if agreeing[group, at] <= disagreeing[group, at]:
            reasons.append(f"Its spelling and its neighbours together suit {wanted}, though no single count shows it.")
            continue
        shared = " and ".join(dict.fromkeys(_phrase(name, columns[name][word]) for name in groups[group]))
        wanted, given = ("the suggested features", "these") if column == "feats" else (wanted, given)
        reasons.append(
            f"Of {total[group, at]:,} other words with {shared}, {agreeing[group, at]:,} have {wanted} "
            f"and {disagreeing[group, at]:,} {given}."
        )
    return reasons


def head_reasons(
    facts: pandas.DataFrame,
    child: np.ndarray,
    head: np.ndarray,
    crosses: np.ndarray,
    is_real: np.ndarray,
    given: np.ndarray,
    suggested: np.ndarray,
) -> list[str]:
    """Of these possible arcs, some are `given` and some `suggested`. How often is each one's kind real elsewhere?"""
    kind, kinds = pandas.factorize(facts["deprel"].where(facts["deprel"] != "_", facts["tag"]))
    tag, tags = pandas.factorize(facts["tag"])
    place = np.where(head == NOBODY, 0, np.sign(head - child) * np.searchsorted([0, 1, 4], np.abs(head - child)))
    places = [
        "as the root",
        *(
            f"{far} {side} it"
            for side, order in (("after", 1), ("before", -1))
            for far in ("just", "2–4 words", "far")[::order]
        ),
    ]
    key = ((kind[child] * len(tags) + tag[head] * (head != NOBODY)) * 7 + place + 3) * 2 + crosses
    possible, real = np.bincount(key), np.bincount(key, is_real).astype(int)
    share = (real[key] - is_real) / possible[key]

    def described(row: int) -> str:
        arc = places[0] if head[row] == NOBODY else f"to {tags[tag[head[row]]]} {places[place[row]]}"
        across = ", across another arc," if crosses[row] else ""
        return f"{arc}{across} in {real[key[row]] - is_real[row]:,} of {possible[key[row]] - 1:,} chances"

    return [
        f"Elsewhere, {kinds[kind[child[a]]]} attaches {described(b)}, and {described(a)}."
        if share[b] > share[a]
        else "The two words and their neighbours together suit the other head, though no single count shows it."
        for a, b in zip(given, suggested, strict=True)
    ]
