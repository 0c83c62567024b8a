"""How well induced classes match gold tags."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from itree.errors import InputError
from itree.metrics.matching import cross_table


def tagging_scores(labels: Sequence[str | None], gold: Sequence[str]) -> dict[str, float]:
    """Score each word's class against its gold tag, leaving out words whose label is None or whose tag is `_`.

    Mutual information is in nats. The other scores are percentages.
    """
    pairs = [(label, tag) for label, tag in zip(labels, gold, strict=True) if label is not None and tag != "_"]
    if not pairs:
        raise InputError("no word has both a class and a tag; score the tagged.conllu of a run")
    classes, _, joint = cross_table([label for label, _ in pairs], [tag for _, tag in pairs])
    margins = np.concatenate([joint.sum(0), joint.sum(1)])

    margin_entropy = entr(margins / len(pairs)).sum()
    information = max(margin_entropy - entr(joint / len(pairs)).sum(), 0.0)
    shared_pairs, margin_pairs = (joint * (joint - 1)).sum(), margins @ (margins - 1)
    return {
        "words": len(pairs),
        "unlabelled": sum(label is None for label in labels),
        "classes": len(classes),
        "many_to_one": float(100 * joint.max(1).sum() / len(pairs)),
        "one_to_one": float(100 * joint[linear_sum_assignment(joint, maximize=True)].sum() / len(pairs)),
        # With one class and one tag, or one word in each, the two partitions are the same.
        "v_measure": float(200 * information / margin_entropy) if margin_entropy else 100.0,
        "mutual_information": float(information),
        "pairwise_f1": float(200 * shared_pairs / margin_pairs) if margin_pairs else 100.0,
    }
