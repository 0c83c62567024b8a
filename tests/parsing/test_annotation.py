"""A whole annotation, how sure it is, the stored parser, and learning from plain text."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import CASES, DEMO_TREEBANK, refusal, save, succeed
from itree import Parser, read_treebank
from itree.commands import main as itree
from itree.data.treebank import FEATS, LEMMA, XPOS, sentence_starts
from itree.parsing import raw_text
from itree.parsing.decoding import crossing
from itree.parsing.lemmas import Edit
from itree.parsing.pipeline import Pipeline
from itree.parsing.splitter import Splitter
from itree.parsing.words import Words
from itree.store.files import json_array, read_arrays, write_arrays
from itree_samplers import InfiniteTree
from itree_samplers.tree.cli import main as sample

DEMO = read_treebank(DEMO_TREEBANK)


def conllu(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows) + "\n"


def scrambled(rng, stems, sentences):
    """Each adjective agrees with one of two nouns in its ending, and the words come in any order."""
    text = ""
    for _ in range(sentences):
        noun, other, adjective, verb = rng.choice(stems, 4)
        ending, case, head = [("us", "Nom", 1), ("um", "Acc", 2)][rng.integers(2)]
        rows = [
            (f"{verb}at", f"{verb}o", "VERB", "v", "_", None, "root"),
            (f"{noun}us", f"{noun}us", "NOUN", "n", "Case=Nom", 0, "nsubj"),
            (f"{other}um", f"{other}us", "NOUN", "a", "Case=Acc", 0, "obj"),
            (f"{adjective}os{ending}", f"{adjective}osus", "ADJ", f"j{ending}", f"Case={case}", head, "amod"),
        ]
        order = rng.permutation(4).tolist()
        text += conllu(
            (at, *row[:5], 0 if row[5] is None else order.index(row[5]) + 1, row[6], "_", "_")
            for at, row in enumerate((rows[each] for each in order), 1)
        )
    return text


@pytest.fixture(scope="module")
def inflected(tmp_path_factory):
    """A run, and gold sentences of other stems."""
    folder, rng = tmp_path_factory.mktemp("inflected"), np.random.default_rng(0)
    stems = ["".join(rng.choice(list("bcdglmnpr"), 4)) for _ in range(300)]
    train = save(folder, "train.conllu", scrambled(rng, stems[:200], 300))
    InfiniteTree(split_tags="upos", sweeps=10, chains=1, random_state=0).fit(train, run=folder / "run")
    return folder / "run", read_treebank(save(folder, "gold.conllu", scrambled(rng, stems[200:], 100)))


def test_unseen_words_get_lemmas_features_and_crossing_arcs(inflected):
    run, gold = inflected
    parsed = Parser(run).parse([gold.words[each.start : each.stop] for each in gold.sentences])
    for column in range(LEMMA, 8):
        assert np.mean(np.array(list(parsed.column(column))) == list(gold.column(column))) > 0.98
    crosses = crossing(Words.of(gold.words, sentence_starts(gold.sentences), None), np.array(gold.heads))
    assert crosses.sum() > 20
    assert np.equal(parsed.heads, gold.heads)[crosses].mean() > 0.9


def test_the_inputs_cells_are_kept_and_the_others_fit_them(inflected, tmp_path):
    rows = [
        (1, "bbbbat", "mine", *"_______"),
        (2, "ccccus", "_", "_", "a", *"_____"),
        (3, "ddddum", "_", "SYM", *"______"),
    ]
    path = save(tmp_path, "in.conllu", conllu(rows))
    parsed = Parser(inflected[0]).parse(path)
    assert [next(parsed.column(LEMMA)), *parsed.upos] == ["mine", "VERB", "NOUN", "SYM"]
    assert [list(parsed.column(column)) for column in (XPOS, FEATS)] == [["v", "a", "_"], ["_", "Case=Acc", "_"]]
    assert parsed.misc("TagProb")[2] is None
    assert Parser(inflected[0]).parse(path, retag=True).xpos == ["v", "n", "a"]


@given(st.text("aäbAB", min_size=1, max_size=6), st.text("aäb", min_size=1, max_size=6), st.booleans())
def test_an_edit_makes_its_lemma(form, lemma, capital):
    lemma = lemma.capitalize() if capital else lemma
    assert Edit.between(form, lemma).applied(form) == lemma


def test_a_contraction_depends_on_its_context(tmp_path):
    rng, text = np.random.default_rng(0), ""
    for _ in range(80):
        verb, noun, other = rng.choice(["mange", "voit", "aime"]), *rng.choice(["fin", "pommes", "enfants", "prix"], 2)
        for words in (
            ["Il", verb, "des", noun],
            ["La", other, "de", "les", noun],
            ["Des", noun, verb],
            ["Il", "de", "le", noun],
        ):
            rows = [
                (at, word, *"______", "_", "SpaceAfter=No" if at == len(words) else "_")
                for at, word in enumerate(words, 1)
            ]
            if "de" in words:
                at = words.index("de")
                rows.insert(at, (f"{at + 1}-{at + 2}", "des" if "les" in words else "du", *"________"))
            text += conllu([*rows, (len(words) + 1, ".", *"________")])
    splitter = Splitter(read_treebank(save(tmp_path, "t.conllu", text)))
    lines = [*(CASES / "raw-text/french.txt").read_text().splitlines(), "La fin des vacances.", "", "Il DU prix."]
    found = [token.words for _, tokens in splitter.sentences(lines) for token in tokens if token.form[0] in "dD"]
    assert found == [("Des",), ("des",), ("de", "les"), ("DE", "LE")]


def test_latin_is_annotated_and_its_confidence_holds(data, tmp_path):
    train = read_treebank(data / "treebanks/UD_Latin-Perseus/la_perseus-ud-train.conllu.gz")
    blocks = "\n".join(train.lines).split("\n\n")
    gold = read_treebank(save(tmp_path, "gold.conllu", "\n\n".join(blocks[::6]) + "\n\n"))
    del blocks[::6]
    model = InfiniteTree(split_tags="upos", classes=2, sweeps=10, chains=1, random_state=0)
    model.fit(save(tmp_path, "train.conllu", "\n\n".join(blocks)), run=tmp_path / "run")
    parser = Parser(tmp_path / "run")
    parsed = parser.parse(gold, retag=True)
    for key, is_right in (
        ("HeadProb", np.equal(parsed.heads, gold.heads)),
        ("TagProb", np.equal(parsed.upos, gold.upos)),
    ):
        stated = np.array(parsed.misc(key), float)
        assert np.abs(np.bincount((stated * 10).astype(int), stated - is_right)).sum() / len(stated) < 0.04
    parsed = parser.parse(CASES / "raw-text/latin.txt", raw=True)
    xpos = dict(zip(parsed.words, parsed.xpos, strict=True))
    assert [xpos[verb] for verb in ("vidit", "oppugnabant", "cantare")] == ["v3sria---", "v3piia---", "v--pna---"]
    assert "virum que" in " ".join(parsed.words)


def test_the_stored_parser_is_the_estimated_one(inflected, tmp_path, monkeypatch):
    run, gold = shutil.copytree(inflected[0], tmp_path / "run"), inflected[1]
    with monkeypatch.context() as patched:
        patched.delattr(Pipeline, "__init__")
        stored = Parser(run).parse(gold, retag=True).lines
    (run / "parser.npz").write_text("damaged")
    assert Parser(run).parse(gold, retag=True).lines == stored
    succeed(itree, "report", run)
    assert Pipeline.stored(run)

    write_arrays(run / "parser.npz", read_arrays(run / "parser.npz") | {"layout": json_array(["Popen", ["dict"]])})
    assert Pipeline.stored(run) is None
    (run / "tagged.conllu").write_text((run / "tagged.conllu").read_text().replace("Case=Acc", "Case=Dat"))
    assert "Case=Dat" in Parser(run).parse(gold, retag=True).column(FEATS)


def test_text_tells_the_tags_of_words_that_the_trees_lack(tmp_path):
    """Alone in a sentence, a word shows nothing but itself."""
    rng = np.random.default_rng(0)
    nouns, verbs = (["".join(rng.choice(list("abcdefgh"), 6)) for _ in range(60)] for _ in range(2))
    trees = [f"{word}\t{tag}\t0\n" for tag, words in (("N", nouns), ("V", verbs)) for word in words[:40]]
    train = save(tmp_path, "train.dp", "\n".join(rng.permutation(trees)))
    lines = [f"the {rng.choice(nouns)} will {rng.choice(verbs)} ." for _ in range(800)]
    texts = [save(tmp_path, f"{n}.txt", "\n".join(lines[n::2])) for n in range(2)]
    options, right = ["--split-tags", "xpos", "--chains", 1, "--workers", 1, "--seed", 0, "--sweeps", 4], []
    for more in ([], ["--text", *texts, "--overwrite"]):
        succeed(sample, train, *more, "-o", run := tmp_path / "run", *options)
        found = Parser(run).parse([[word] for word in nouns[40:] + verbs[40:]]).xpos
        right.append(np.mean(np.array(found) == ["N"] * 20 + ["V"] * 20))
    assert right[0] < 0.7 < 0.9 < right[1]
    assert InfiniteTree.load(run).metrics_["text_words"] == 4000
    succeed(sample, train, "-o", run, "--resume", "--sweeps", 6)
    assert Parser(run).parse([[word] for word in nouns[40:]]).xpos.count("N") > 17
    assert "other --text" in refusal(sample, train, "--text", texts[0], "-o", run, "--resume")
    assert "no words" in refusal(sample, train, "--text", save(tmp_path, "empty.txt", "\n"), "-o", tmp_path / "x")


def test_text_of_every_kind_is_read_up_to_the_limit(tmp_path, monkeypatch, caplog):
    expected = [DEMO.words[each.start : each.stop] for each in DEMO.sentences]
    tokenised = save(tmp_path, "tokens.txt", "\r\n".join(map(" ".join, expected)))
    running = save(tmp_path, "raw.txt", "The old sailor sang. She found\nthe map.\n")
    assert raw_text.read_plain_text([tokenised, DEMO_TREEBANK], DEMO, "utf-8") == expected * 2
    assert raw_text.read_plain_text(running, DEMO, "utf-8")[1] == ["She", "found", "the", "map", "."]
    malt = save(tmp_path, "t.dp", "dogs\tN\t2\nbark\tV\t0\n")
    assert raw_text.read_plain_text(malt, DEMO, "utf-8") == [["dogs", "bark"]]
    monkeypatch.setattr(raw_text, "MOST_TEXT_WORDS", len(expected[0]))
    assert raw_text.read_plain_text([tokenised, running], DEMO, "utf-8") == expected[:2]
    assert "Only the first" in caplog.text
