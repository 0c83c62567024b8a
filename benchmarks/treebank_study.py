"""Raw text, missing and wrong tags, and cuts of the class hierarchy: `python -m benchmarks.treebank_study`."""

import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.common import print_header, print_row
from benchmarks.mixing import EWT_DEV
from benchmarks.word_classes import GERMAN, LATIN, treebank
from itree import tagging_scores
from itree.classes.checks import find_suspects
from itree.classes.frames import frame_name, members_of
from itree.data.surface import Token, text_of, tokens_of
from itree.data.treebank import DEPREL
from itree.parsing.splitter import Splitter
from itree_samplers import InfiniteTree

EWT = "UD_English-EWT/en_ewt-ud-{}.conllu.gz"


def _spans(sentences: list[list[Token]]) -> tuple[set[tuple[int, int]], ...]:
    """Of tokens and of sentences, in characters that are no spaces."""
    ends = np.cumsum([0, *(len(token.form.replace(" ", "")) for tokens in sentences for token in tokens)])
    return tuple(set(pairwise(at)) for at in (ends, ends[np.cumsum([0, *map(len, sentences)])]))


def raw() -> None:
    print_header("`--raw`, the test split as one paragraph", "Token F1", "Sentence F1")
    for train, test in ((EWT.format("train"), EWT.format("test")), (GERMAN, "UD_German-GSD/de_gsd-ud-test.conllu.gz")):
        gold = [tokens_of(tested, sentence) for tested in [treebank(test)] for sentence in tested.sentences]
        found = [tokens for _, tokens in Splitter(treebank(train)).sentences(map(text_of, gold))]
        scores = (200 * len(a & b) / (len(a) + len(b)) for a, b in zip(_spans(gold), _spans(found), strict=True))
        print_row(train, *(f"{score:.1f}" for score in scores))


def tags() -> None:
    whole = treebank(EWT_DEV)
    blank = ["_"] * len(whole.words)
    hidden = np.repeat(np.arange(len(whole.sentences)) % 5 > 0, list(map(len, whole.sentences)))
    partly = replace(whole, upos=np.where(hidden, "_", whole.upos).tolist(), xpos=blank)
    for name, lines in (("with", whole.lines), ("without", whole.edited_lines({}, {DEPREL: blank}))):
        model = InfiniteTree(split_tags="upos", sweeps=1, chains=1, random_state=0).fit(replace(partly, lines=lines))
        right = np.array(model.result_.split_tags) == whole.upos
        print(f"EWT dev, UPOS on a fifth, {name} relations: {right[hidden].mean():.1%} of the rest are right")
    german, rng = treebank(GERMAN), np.random.default_rng(0)
    wrong, planted = list(german.upos), rng.choice(len(german.words), 100, replace=False)
    for at in planted:
        wrong[at] = str(rng.choice(sorted(set(german.upos) - {wrong[at]})))
    suspects = find_suspects(replace(german, upos=wrong, xpos=["_"] * len(wrong)), ["upos"])[:200]
    places = {german.sentences[each.sentence - 1].start + each.word - 1 for each in suspects}
    print(f"German dev, no XPOS: the first 200 suspects hold {len(places & set(planted))} of 100 random wrong tags")


def frames() -> None:
    print_header("AMI of VERB's subclasses with complements", "Subclasses", "Selected", "Simultaneous", "Independent")
    for name in (EWT_DEV, GERMAN, LATIN):
        trees, scores = treebank(name), []
        complements = [(relation, "") for relation in ("obj", "iobj", "ccomp", "xcomp")]
        is_verb = np.array(trees.upos) == "VERB"
        gold = np.array([frame_name(complements, own) for own in members_of(trees, trees.sentences, False)])
        for children in ("independent", "simultaneous"):
            model = InfiniteTree(split_tags="upos", children=children, random_state=0).fit(trees)
            labels = np.array(model.labels_)[is_verb]
            scores.insert(0, f"{adjusted_mutual_info_score(gold[is_verb], labels):.2f}")
        selected = model.result_.frames.selected["VERB"]
        print_row(name, len(set(labels)), ", ".join(frame_name([each], [each]) for each in selected), *scores)
        print(model.frames()[lambda table: table["class"].str.startswith("VERB") & (table["share"] > 0.3)].to_string())


def hierarchy() -> None:
    print_header("Many-to-one / V-measure, UPOS", "Classes", "Cut at 17", "`--classes 17`")
    for name in (GERMAN, EWT_DEV, "UD_Vietnamese-VTB/vi_vtb-ud-train.conllu"):
        inferred, fixed = (InfiniteTree(classes=k, random_state=0).fit(treebank(name)) for k in (None, 17))
        scores = (tagging_scores(labels, treebank(name).upos) for labels in (inferred.cut(17), fixed.labels_))
        print_row(
            name, len(inferred.classes_), *("{many_to_one:.1f} / {v_measure:.1f}".format(**each) for each in scores)
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["raw", "tags", "hierarchy"]:
        globals()[part]()
