"""Why a suspect is one, as a count that the reader can check in the treebank."""

from collections.abc import Sequence

import numpy as np
import pandas

from itree.classes.contexts import NOBODY
from itree.numerals import counted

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
_CLEARLY = 1.2
_TAG_GROUPS = "form form+deprel deprel upos xpos deprel+head_tag+side ending+deprel first_child+deprel"
_GROUPS = {
    "upos": _TAG_GROUPS,
    "xpos": _TAG_GROUPS,
    "feats": "form+tag form+deprel xpos form+xpos ending+tag tag+deprel tag+deprel+head_feats tag+first_child",
    "deprel": "form form+tag form+head_tag tag+head_tag+side form+head_form tag+head_form tag+first_child+head_tag",
}


def _phrase(fact: str, value: str) -> str:
    if value == "_" and fact not in ("form", "head_form", "first_child"):
        return {"head_feats": "a head with no features", "head_tag": "an untagged head"}.get(fact, f"no {fact.upper()}")
    return _PHRASES[fact].format(value) if value else "no dependent" if fact == "first_child" else "no head"


def label_reasons(
    facts: pandas.DataFrame,
    column: str,
    is_counted: np.ndarray,
    words: np.ndarray,
    suggested: np.ndarray,
    shown: Sequence[tuple[str, str]],
) -> list[str]:
    """For each of `words`, the group of other counted words in which the suggested value most clearly prevails."""
    unusable = {column, *(name for name in _PHRASES if facts[name].isin(["_", ""]).all())}
    groups = [names for group in _GROUPS[column].split() if not unusable & set(names := group.split("+"))] or [["form"]]
    label, values = pandas.factorize(facts[column])
    counts = np.zeros((len(groups), 3, len(words)), int)  # all others, those with the suggested value, and the given
    for row, names in zip(counts, groups, strict=True):
        group = facts.groupby(names, sort=False).ngroup().to_numpy()
        cells = np.sort((group * len(values) + label)[is_counted])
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
            f"Of {counted(total[group, at], 'other word')} with {shared}, {agreeing[group, at]:,} "
            f"{'has' if agreeing[group, at] == 1 else 'have'} {wanted} and {disagreeing[group, at]:,} {given}."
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
    """Of these possible arcs, some are `given` and some `suggested`. How often is each one's kind real elsewhere?

    Arcs are told apart in several ways. The first in which the suggested one is clearly the commoner is shown.
    """
    forms, tags, relations = (facts[name].to_numpy() for name in ("form", "tag", "deprel"))
    names = np.where(tags == "_", "a word", tags)
    kinds = np.where(relations != "_", relations, np.where(tags != "_", tags, "“" + forms + "”"))
    offset = np.where(head == NOBODY, 0, head - child)
    band, sides = np.searchsorted([1, 4], np.abs(offset)), np.where(offset > 0, "after it", "before it").astype(object)
    placed = names[head] + np.array([" just ", " 2–4 words ", " far "], object)[band] + sides
    by_nearness = pandas.DataFrame({"child": child, "arc": names[head] + sides, "far": np.abs(offset)})
    is_nearest = by_nearness.groupby(["child", "arc"])["far"].transform("min").to_numpy() == np.abs(offset)
    ways = [
        placed + np.where(crosses, ", across another arc,", ""),
        np.where(is_nearest, "the nearest ", "a farther ") + np.where(tags == "_", "word", tags)[head] + " " + sides,
        np.where(relations != "_", names + " that is " + relations, names)[head] + " " + sides,
        "“" + forms[head] + "” " + sides,
    ]
    reasons = [
        "The two words and their neighbours together suit the other head, though no single count shows it."
    ] * len(given)
    for arcs in reversed(ways):
        arcs = np.where(head == NOBODY, "as the root", "to " + arcs)
        key = pandas.factorize(kinds[child] + "\t" + arcs)[0]
        possible, real = np.bincount(key)[key] - 1, np.bincount(key, is_real).astype(int)[key] - is_real
        share = real / (possible + 1)
        for at in np.flatnonzero((key[given] != key[suggested]) & (share[suggested] > _CLEARLY * share[given])):
            ours, theirs = (
                f"{arcs[row]} in {real[row]:,} of {possible[row]:,} chances" for row in (suggested[at], given[at])
            )
            reasons[at] = f"Elsewhere, {kinds[child[given[at]]]} attaches {ours}, and {theirs}."
    return reasons
