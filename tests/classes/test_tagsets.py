"""A tagset as a linguist makes it: senses, seed words, names, frames, and what can be trusted."""

import numpy as np
import pandas
import pytest

from helpers import CASES, COMMANDS, DEMO_TREEBANK, refusal, save, succeed
from itree import InputError, Parser, read_treebank
from itree.classes.consensus import class_support
from itree.classes.seeds import read_seeds
from itree.data.treebank import DEPREL
from itree_samplers import InfiniteTree

TREEBANKS = CASES / "treebanks"
FRENCH = TREEBANKS / "ambiguous-le.conllu"
QUICK = {"workers": 1, "random_state": 0}


def test_the_article_and_the_clitic_are_in_different_classes():
    treebank = read_treebank(FRENCH)
    model = InfiniteTree(**QUICK).fit(treebank)
    for labels in (model.labels_, model.predict(treebank)):
        uses = {(k, tag) for word, k, tag in zip(treebank.words, labels, treebank.upos, strict=True) if word == "le"}
        assert len(uses) == len(dict(uses)) == 2


def test_seeds_name_their_classes_and_leave_the_others_free(tmp_path):
    treebank = read_treebank(FRENCH)
    nouns = sorted({word for word, tag in zip(treebank.words, treebank.upos, strict=True) if tag == "NOUN"})
    codebook = save(tmp_path, "c.csv", f"Name;Words\nCommon noun;{nouns[0]}, {nouns[1].upper()}\nstop;.\n")
    succeed(
        COMMANDS["itree-sample"], FRENCH, "-o", tmp_path / "run", "--codebook", codebook, "--seed", 0, "--workers", 1
    )
    succeed(COMMANDS["itree-sample"], FRENCH, "-o", tmp_path / "run", "--resume", "--sweeps", 62)
    model = InfiniteTree.load(tmp_path / "run")
    by_tag = pandas.Series(model.labels_).groupby(treebank.upos).agg(set)
    assert (by_tag["NOUN"], by_tag["PUNCT"]) == ({"Common noun"}, {"stop"})
    assert all(label.isdecimal() for label in by_tag["VERB"] | by_tag["DET"])
    assert model.predict(treebank) == model.labels_
    other = save(tmp_path, "d.csv", "name,words\nstop,.\n")
    assert "another codebook" in refusal(
        COMMANDS["itree-sample"], FRENCH, "-o", tmp_path / "run", "--resume", "--codebook", other
    )


@pytest.mark.parametrize("cell", ["., ,, học sinh", ". ,\nhọc sinh", "học sinh; .; ,"])
def test_a_comma_or_a_phrase_can_be_a_seed(cell):
    seeds = read_seeds(pandas.DataFrame({"name": ["A"], "words": [cell]}), [".", ",", "học sinh"], "utf-8")
    assert sorted(seeds["A"]) == [",", ".", "học sinh"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split_tags": "upos"}, "leave out --split-tags"),
        ({"classes": 1}, "at least as many"),
        ({"preset": "paper"}, "default model"),
    ],
)
def test_a_codebook_that_cannot_be_used_is_refused(options, message):
    codebook = pandas.DataFrame({"name": ["A", "B"], "words": ["il", "le"]})
    with pytest.raises(InputError, match=message):
        InfiniteTree(codebook=codebook, **options).fit(FRENCH)


def test_missing_tags_are_sampled_from_a_word_or_two(tmp_path):
    treebank = read_treebank(DEMO_TREEBANK)
    gold, words = np.array(treebank.upos), pandas.Series(treebank.words)
    is_given = words.isin(words.groupby(gold).agg(lambda own: own.mode()[0]))
    blank = ["_"] * len(gold)
    bare = {3: np.where(is_given, gold, "_").tolist(), 4: blank, DEPREL: blank}
    path = save(tmp_path, "t.conllu", "\n".join(treebank.edited_lines({}, bare)) + "\n")
    model = InfiniteTree(split_tags="upos", sweeps=2, chains=1, **QUICK).fit(path)
    assert (np.array(model.result_.split_tags) == gold)[~is_given].mean() > 0.85


@pytest.fixture(scope="module")
def split_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    InfiniteTree(split_tags="upos", classes=2, sweeps=20, chains=2, **QUICK).fit(DEMO_TREEBANK, run=folder)
    return folder


def test_names_reach_the_tagger_and_the_parser(split_run, tmp_path):
    edits = save(tmp_path, "e.toml", 'merge = [["VERB-1", "VERB-2"]]\n[name]\nVERB-2 = "Doing | being"\n')
    assert "Doing ¦ being" in succeed(COMMANDS["itree"], "edit", split_run, edits, "-o", tmp_path / "run")
    treebank, model = read_treebank(DEMO_TREEBANK), InfiniteTree.load(tmp_path / "run")
    is_verb = [tag == "VERB" for tag in treebank.upos]
    for labels in (model.labels_, model.predict(treebank), Parser(tmp_path / "run").parse(treebank).misc("Class")):
        assert np.mean((np.array(labels) == "Doing ¦ being") == is_verb) > 0.99
    assert model.metrics_["classes"] == InfiniteTree.load(split_run).metrics_["classes"] - 1
    assert model.result_.support["Doing ¦ being"] > 0.9
    assert "Verb" in model.edit(name={"Doing ¦ being": "Verb"}).labels_


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = { 99 = "A" }', "no class has the label '99'"),
        ('name = { VERB-1 = "A", VERB-2 = "A" }', "two classes would be called 'A'"),
        ('merge = [["VERB-1", "NOUN-1"]]', "different tags"),
        ('merge = ["VERB-1", "VERB-2"]', "not well formed"),
        ("drop = [1]", "merge, name"),
    ],
)
def test_a_bad_edit_is_refused(split_run, tmp_path, text, message):
    assert message in refusal(
        COMMANDS["itree"], "edit", split_run, save(tmp_path, "e.toml", text), "-o", tmp_path / "run"
    )
    assert not (tmp_path / "run").exists()


def test_verbs_of_one_frame_are_one_subclass():
    model = InfiniteTree(split_tags="upos", children="simultaneous", sweeps=60, chains=2, **QUICK)
    frames = model.fit(TREEBANKS / "frames-obl-arg.conllu").frames()
    verbs = frames[frames["class"].str.startswith("VERB")]
    assert sorted(verbs["frame"]) == ["obj+obl:mod(à)", "obl:arg(à)", "obl:mod(à)"]
    assert verbs["class"].is_unique
    assert {"chat", "à"} <= set(model.lemma_classes()["lemma"])


def test_a_score_says_which_words_it_covers(tmp_path):
    path, options = TREEBANKS / "partly-tagged.conllu", ["--sweeps", 5, "--chains", 1]
    tagged = sum(tag != "_" for tag in read_treebank(path).upos)
    assert f"Against UPOS, on {tagged:,} words" in succeed(
        COMMANDS["itree-sample"], path, "-o", tmp_path / "a", *options
    )
    assert "Against" not in succeed(
        COMMANDS["itree-sample"], DEMO_TREEBANK, "-o", tmp_path / "b", "--split-tags", "upos", *options
    )


def test_one_common_word_does_not_vouch_for_many_rare_ones():
    words = np.r_[np.zeros(2000, int), np.arange(1, 111), np.full(3000, 111)]
    with_pronoun, with_others = (words == 111).astype(int), (words > 0).astype(int)
    assert class_support(with_pronoun, words, np.array([[with_pronoun, with_others]]), 4)[0] < 0.5
    assert class_support(with_pronoun, words, np.array([[with_pronoun, with_pronoun]]), 4)[0] > 0.9
