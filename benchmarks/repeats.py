"""Whether results recur under fresh seeds, as often as stated: `python -m benchmarks.repeats classes topics`."""

import sys
from collections import defaultdict
from itertools import combinations, permutations

import numpy as np
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.common import print_header, print_row
from benchmarks.hierarchies import CORPORA, fit
from benchmarks.word_classes import EWT_DEV, GERMAN, LATIN, VIETNAMESE, treebank
from itree.metrics.recurrence import SAME_GROUP, as_groups, kappas, renamed
from itree.topics.forest.support import Placing, support
from itree_samplers import InfiniteTree, NestedHDP

SEEDS = (11, 12, 13)
BINS = (0, 0.5, 0.8, 0.95, 1)
TAGS = ("VERB", "NOUN", "ADP")
Trials = dict[str, list[tuple[np.ndarray, np.ndarray]]]  # by figure: what was stated, and whether it recurred


def print_calibration(trials: Trials) -> None:
    print_header("Stated → recurs (cases)", "Under .5", ".5 to .8", ".8 to .95", ".95 or more")
    for figure, pairs in trials.items():
        stated, recurs = np.concatenate(pairs, axis=1)
        bins = [np.digitize(stated, BINS[1:-1]) == each for each in range(len(BINS) - 1)]
        cells = (
            f"{stated[own].mean():.2f} → {recurs[own].mean():.2f} ({own.sum():,})" if own.any() else "" for own in bins
        )
        print_row(figure, *cells)


def classes() -> None:
    """A word's class recurs if it is in the matched class of the other seed, and a class if one there has κ ≥ 2/3."""
    trials: Trials = defaultdict(list)
    print_header("Adjusted Rand index of two seeds", "All words", *TAGS)
    for column, names in (("upos", (LATIN, GERMAN, EWT_DEV)), (None, (GERMAN, VIETNAMESE))):
        kind = "split tags" if column else "word classes"
        for name in names:
            models = [InfiniteTree(split_tags=column, workers=1, random_state=seed) for seed in SEEDS]
            runs = [model.fit(treebank(name)).result_ for model in models]
            for run, other in permutations(runs, 2):
                (labels, ours), theirs = run.numbered, other.numbered[1]
                same = renamed(theirs, ours, one_to_one=True) == ours
                trials[f"`ClassProb`, {kind}"].append((run.own_probabilities, same))
                found = kappas(as_groups(ours), as_groups(theirs)).max(1) >= SAME_GROUP
                stated = np.array([run.support.get(label, np.nan) for label in labels])
                trials[f"Support, {kind}"].append((stated[~np.isnan(stated)], found[~np.isnan(stated)]))
            tags = np.array(runs[0].trained(treebank(name).upos))
            pairs = list(combinations([run.numbered[1] for run in runs], 2))
            scopes = [tags != "", *(tags == tag for tag in TAGS)]
            scores = [np.mean([adjusted_rand_score(a[own], b[own]) for a, b in pairs]) for own in scopes]
            print_row(f"{name.split('/')[0]}, {kind}", *(f"{score:.2f}" for score in scores))
    print_calibration(trials)


def topics() -> None:
    """Support is a share of draws. This shows how it compares with what another seed's whole run reports."""
    trials: Trials = defaultdict(list)
    for name in CORPORA:
        found = [fit(NestedHDP, name, seed) for seed in SEEDS[:2]]
        for ours, theirs in permutations(found, 2):
            forest, placings = ours.model.forest_, [Placing.of(f.model.forest_, f.leaves) for f in (ours, theirs)]
            recurs = support(placings[0], placings[1:])
            trials["Support, topics"].append((forest.support, recurs[0]))
            trials["Support, edges"].append((forest.edge_support, recurs[1]))
    print_calibration(trials)


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["classes", "topics"]:
            globals()[part]()
