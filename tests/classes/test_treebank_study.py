"""Raw text, valid output, missing and wrong tags, and the fitted model in hand."""

import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas
import pytest

from helpers import CASES, DEMO_TREEBANK, refusal, save, script, succeed
from itree import Comparison, Parser, read_treebank, tagging_scores
from itree.commands import main as itree
from itree.data.treebank import DEPREL, FEATS, HEAD, LEMMA, UPOS
from itree_samplers import InfiniteTree

DEMO = read_treebank(DEMO_TREEBANK)
FORMATS = "conll-2009.conll", "extra-column.conllup", "numbered.tsv", "phead.conllx", "reordered.conllup"
RAW = "She didn't find the map, did she? The old sailor sang.\n\nThey'll go to Oslo.\n"


def with_upos(path, tags):
    replace(DEMO, lines=DEMO.edited_lines({}, {UPOS: tags, UPOS + 1: ["_"] * len(tags)})).write(path)
    return path


@pytest.fixture(scope="module")
def english(data, tmp_path_factory):
    """A small run on EWT, and other sentences of it."""
    folder, dev = (
        tmp_path_factory.mktemp("english"),
        read_treebank(data / "treebanks/UD_English-EWT/en_ewt-ud-dev.conllu.gz"),
    )
    blocks = "\n".join(dev.lines).split("\n\n")
    save(folder, "gold.conllu", "\n\n".join(blocks[1::40]) + "\n\n")
    train = save(folder, "train.conllu", "\n\n".join(blocks[::2]))
    InfiniteTree(split_tags="upos", sweeps=10, chains=1, random_state=0).fit(train, run=folder / "run")
    return folder / "run"


def test_parses_of_every_kind_of_input_pass_the_validator(english, tmp_path):
    parser, gold = Parser(english), english.parent / "gold.conllu"
    inputs = [gold, save(tmp_path, "t.txt", "He did n't go .\nyes\n"), *map((CASES / "treebanks").joinpath, FORMATS)]
    parses = [
        *(parser.parse(each, retag=True) for each in inputs),
        parser.parse(save(tmp_path, "raw.txt", RAW), raw=True),
    ]
    for parsed in parses:
        parsed.write(tmp_path / "out.conllu")
        command = [script("udvalidate"), "--lang=en", "--level=2", tmp_path / "out.conllu"]
        checked = subprocess.run(command, capture_output=True, text=True)
        assert checked.returncode == 0, checked.stderr
    for column, least in ((LEMMA, 0.9), (FEATS, 0.85)):
        assert np.mean(np.array(list(parses[0].column(column))) == list(read_treebank(gold).column(column))) > least
    scores = parser.score(gold)
    assert scores["las"] > scores["uas"] - 9 > 55
    below = [
        zip(parses[0].heads[s.start : s.stop], list(parses[0].column(7))[s.start : s.stop], strict=True)
        for s in parses[0].sentences
    ]
    cores = [[pair for pair in pairs if pair[1] in ("nsubj", "obj")] for pairs in below]
    assert all(len(own) == len(set(own)) for own in cores)


def test_raw_text_is_split_as_the_treebank_is(english, tmp_path, caplog):
    text, out = save(tmp_path, "raw.txt", RAW), tmp_path / "out.conllu"
    succeed(itree, "tag", english, text, "-o", out, "--raw")
    tagged = read_treebank(out)
    assert [" ".join(tagged.words[s.start : s.stop]) for s in tagged.sentences] == [
        "She did n't find the map , did she ?",
        "The old sailor sang .",
        "They 'll go to Oslo .",
    ]
    assert all(tagged.misc("ClassProb"))
    assert "--raw" not in caplog.text
    succeed(itree, "parse", english, text, "-o", out, "--generative", "--overwrite")
    assert "--raw" in caplog.text
    assert "leave out --raw" in refusal(itree, "parse", english, DEMO_TREEBANK, "-o", out, "--raw")


def test_links_abbreviations_and_lines(english, tmp_path):
    parser = Parser(english)
    parsed = parser.parse(CASES / "raw-text/raw-en.txt", raw=True)
    assert {"https://forms.example.org/north-office/apply?id=7&x=2", "help-desk@example.org", "Pvt.", "v."} < set(
        parsed.words
    )
    assert not {"Dr.", "Pvt.", "v."} & {parsed.words[each.stop - 1] for each in parsed.sentences}
    odd = parser.split("\ufeffThe co\u00adoperation met 👨\u200d👩\u200d👧 and ❤\ufe0f at 10:30 today.")
    assert len(odd.sentences) == 1
    assert {"The", "cooperation"} < set(odd.words)
    assert not any(word[0] in "\u200d\ufe0f" or word[-1] == "\u200d" for word in odd.words)
    for command in ("parse", "tag"):
        succeed(itree, command, english, CASES / "raw-text/raw-lines.txt", "-o", tmp_path / command, "--raw", "--lines")
        assert list(map(len, read_treebank(tmp_path / command).sentences)) == [2, 4, 8, 3]


def test_missing_tags_are_inferred(tmp_path):
    hidden = np.repeat(np.arange(len(DEMO.sentences)) % 5 > 0, list(map(len, DEMO.sentences)))
    partly = with_upos(tmp_path / "t.conllu", np.where(hidden, "_", DEMO.upos).tolist())
    model = InfiniteTree(split_tags="upos", sweeps=4, chains=1, random_state=0).fit(partly, run=tmp_path / "run")
    assert model.metrics_["inferred_tags"] == hidden.sum()
    assert np.mean([label.rpartition("-")[0] for label in model.labels_] == np.array(DEMO.upos)) > 0.97
    assert InfiniteTree.load(tmp_path / "run").labels_ == model.labels_


def test_check_finds_planted_errors(tmp_path):
    tags, planted = list(DEMO.upos), np.random.default_rng(0).choice(len(DEMO.words), 10, replace=False)
    for at in planted:
        tags[at] = "VERB" if tags[at] == "NOUN" else "NOUN"
    InfiniteTree(sweeps=2, random_state=0).fit(with_upos(tmp_path / "t.conllu", tags), run=tmp_path / "run")
    succeed(itree, "check", tmp_path / "run", "-o", tmp_path / "suspects.csv", "--column", "upos")
    suspects = pandas.read_csv(tmp_path / "suspects.csv")
    assert list(suspects) == [
        "sentence",
        "sent_id",
        "word",
        "form",
        "given",
        "suggested",
        "score",
        "column",
        "text",
        "reason",
    ]
    found = {DEMO.sentences[row.sentence - 1].start + row.word - 1: row.suggested for row in suspects[:12].itertuples()}
    assert found.items() >= {at: DEMO.upos[at] for at in planted}.items()


def test_check_covers_heads_relations_and_features(tmp_path):
    nouns = [at for at, tag in enumerate(DEMO.upos) if tag == "NOUN" and DEMO.upos[at - 1] == "DET"]
    plural, relabelled, moved = nouns[10], nouns[30] - 1, nouns[50] - 1
    features = ["Number=Sing" if tag == "NOUN" else "Number=Plur" if tag == "PRON" else "_" for tag in DEMO.upos]
    heads, relations = list(map(str, DEMO.heads)), list(DEMO.column(DEPREL))
    features[plural], relations[relabelled], heads[moved] = "Number=Plur", "punct", heads[moved + 1]
    replace(DEMO, lines=DEMO.edited_lines({}, {FEATS: features, HEAD: heads, DEPREL: relations})).write(tmp_path / "t")
    suspects = InfiniteTree(sweeps=2, chains=1, random_state=0).fit(tmp_path / "t").suspects()
    first = {row.column: row for row in suspects[::-1].itertuples()}
    for column, word in {"feats": plural, "deprel": relabelled, "head": moved}.items():
        sentence = DEMO.sentences[first[column].sentence - 1]
        assert sentence.start + first[column].word - 1 == word
        assert (
            first[column].text.replace(f"[{DEMO.words[word]}]", DEMO.words[word]).split()
            == DEMO.words[sentence.start : sentence.stop]
        )
    assert (first["feats"].suggested, first["deprel"].suggested) == ("Number=Sing", "det")
    assert first["head"].suggested == f"{DEMO.heads[moved]} ({DEMO.words[moved + 1]})"
    assert re.fullmatch(r"Of (\d+) other words with .*, \1 have det and 0 punct\.", first["deprel"].reason)
    assert re.match(
        r"Elsewhere, det attaches to NOUN just after it in \d+ of \d+ chances, and to .* in 0 of", first["head"].reason
    )


@pytest.mark.parametrize("children", ["independent", "simultaneous", "markov"])
def test_the_model_in_hand(children):
    model = InfiniteTree(children=children, classes=10, alpha=1.0, sweeps=20, random_state=0).fit(DEMO)
    np.testing.assert_allclose(model.word_posteriors().groupby(["sentence", "word"])["probability"].sum(), 1)
    sizes = model.class_words().groupby("class")["count"].sum()
    assert sizes.to_dict() == pandas.Series(model.labels_).value_counts().to_dict()
    transitions = model.transitions()
    assert transitions[transitions["child"] != "STOP"]["count"].sum() <= len(DEMO.words)
    totals = transitions.groupby([name for name in ("side", "head", "previous") if name in transitions])["probability"]
    assert 0.5 < totals.sum().median() <= totals.sum().max() < 1.0001
    drawn = model.sample(300, random_state=0)
    assert not any(sentence.fault for sentence in drawn.sentences)
    assert len(drawn.words) / 300 == pytest.approx(len(DEMO.words) / len(DEMO.sentences), rel=0.2)
    bits = model.bit_strings()
    assert not any(a != b and b.startswith(a) for a in bits.values() for b in bits.values())
    coarse = model.cut(4)
    assert len(set(coarse)) == 4
    assert all(bits[fine].startswith(each) for fine, each in zip(model.labels_, coarse, strict=True))
    assert tagging_scores(coarse, DEMO.upos)["v_measure"] > 50


def test_runs_are_ranked_by_held_out_probability(tmp_path):
    blocks = DEMO_TREEBANK.read_text().split("\n\n")
    train, held_out = (save(tmp_path, f"{n}.conllu", "\n\n".join(blocks[n::2])) for n in range(2))
    runs = [tmp_path / "few", tmp_path / "many"]
    models = [
        InfiniteTree(classes=k, sweeps=10, random_state=0).fit(train, run=run)
        for k, run in zip((2, 10), runs, strict=True)
    ]
    succeed(itree, "compare", *runs, "--reference", held_out, "-o", tmp_path / "out")
    best, other = json.loads((tmp_path / "out/comparison.json").read_text())["ranking"]
    assert (best["run"][-4:], best["log_probability"]) == ("many", pytest.approx(models[1].score(held_out)))
    assert 0 < other["low"] < models[1].score(held_out) - models[0].score(held_out) < other["high"]
    assert "trained on" in Comparison(runs, train).summary["warnings"][0]
