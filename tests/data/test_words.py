"""From texts to words."""

import json
import unicodedata

import numpy as np
import pytest

from helpers import CASES, counted, save, succeed
from itree import Corpus, InputError, read_corpus
from itree.data.text import count_words
from itree_samplers import HLDA
from itree_samplers.topics.cli import main as topics


@pytest.mark.parametrize(
    ("document", "settings", "words", "languages"),
    [
        ("हिन्दी किताबें पढ़ना", {"language": "none"}, "किताबें पढ़ना हिन्दी", ()),
        ("The computer isn't in the Research lab, 42.", {}, "computer lab research", ("en",)),
        (unicodedata.normalize("NFD", "Die Bären und der Wald sind hier"), {}, "bären wald", ("de",)),
        ("New_York C++ 北京", {"tokenized": True}, "C++ New_York 北京", ()),
        ("물 밥 학교", {"language": "none"}, "물 밥 학교", ()),
        ("mèo bây giờ chó", {"language": "vi"}, "chó mèo", ("vi",)),
        ("Soviets and the soviet", {"language": "en", "lemmas": True, "keep_words": ["the"]}, "soviet the", ("en",)),
        ("the comet, an oven, a plum", {"language": "en", "stop_words": ["Comet"]}, "oven plum", ("en",)),
    ],
)
def test_tokenising(document, settings, words, languages):
    counts, _, vocabulary, _ = counted([document] * 2, **settings)
    assert (vocabulary, vocabulary.tokenizer.languages) == (words.split(), languages)
    again = count_words(read_texts([document] * 2), vocabulary)
    assert (counts != again).nnz == 0


def read_texts(texts):
    return Corpus([""] * len(texts), texts)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("links-and-markup.txt", {}, ["comet", "dough", "orbit", "oven"]),
        ("turkish.txt", {"language": "tr"}, ["istanbul", "izmir", "ışık"]),
        ("contractions.txt", {}, ["bake", "comet", "match", "see", "won"]),
        ("tokens.jsonl", {"tokenized": True}, ["New York", "comet", "flour", "oven"]),
    ],
)
def test_only_words_are_words(name, settings, words):
    assert counted(CASES / "text" / name, **settings).vocabulary == words


@pytest.mark.parametrize(
    ("name", "kept", "dropped"),
    [
        ("digits.txt", "5g 4g 3d 2fa 401k", "the"),
        ("content-words.txt", "top interest bill amount system", "how my"),
        ("three-languages.txt", "comet teig juge", "the is der und ist le est dans les avec"),
    ],
)
def test_function_words_go_and_no_others(name, kept, dropped):
    assert set(counted(CASES / "text" / name).vocabulary) & {*kept.split(), *dropped.split()} == set(kept.split())


@pytest.mark.parametrize(
    ("text", "word"), [("我们今天去北京看长城，长城非常雄伟", "长城"), ("私は東京の大学で経済を勉強しています", "大学")]
)
def test_chinese_and_japanese_are_segmented(text, word):
    pytest.importorskip("rjieba")
    assert word in counted([text] * 3).vocabulary


def test_frequency_cut_offs():
    corpus = ["every rare pair trio", "every pair trio", "every trio", "every"]
    found = counted(corpus, language="none", min_df=2, max_df=0.9)
    assert (found.vocabulary, found.dropped) == (["pair", "trio"], {"max_df": ["every"]})
    assert counted(corpus, language="none", max_words=2).vocabulary == ["every", "trio"]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (["alone here today"], "fewer than two"),
        (["the and", "of 42"], "--min-df"),
        (["วันนี้อากาศดีมากเราจะไปทะเล"] * 3, "--tokenized"),
    ],
)
def test_nothing_to_learn_from(documents, message):
    with pytest.raises(InputError, match=message):
        counted(documents)


def test_a_run_treats_new_text_as_it_did_the_old(tmp_path):
    rng, fillers = np.random.default_rng(0), [f"w{n}" for n in range(40)]
    subjects = ["social security", "top up", "Soviets", "the soviet", "noise"]
    lines = [" ".join([*rng.choice(fillers, 3), subjects[n % 5], *rng.choice(fillers, 3)]) for n in range(200)]
    corpus, run = save(tmp_path, "in.txt", "\n".join(lines)), tmp_path / "run"
    words = ["--phrases", "--lemmas", "--language=en", "--stop-words", save(tmp_path, "stop.txt", "Noise\r\n")]
    assert "noise" in succeed(topics, "train", corpus, "-o", run, "--model=hlda", "--sweeps=3", *words)
    assert set(HLDA.load(run).forest_.vocabulary) - set(fillers) == {"social security", "top up", "soviet"}
    assert "the" in json.loads((run / "metrics.json").read_text())["dropped"]["stop_words"]
    (tmp_path / "stop.txt").unlink()
    succeed(topics, "infer", run, corpus, "-o", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (run / "doc_topics.csv").read_text()


def test_entries_that_no_text_can_have_are_named(tmp_path, caplog):
    vocabulary = save(tmp_path, "v", "comet\nC++\noven\n")
    counted(read_corpus(save(tmp_path, "in.txt", "comet C++\noven"), vocabulary=vocabulary))
    assert "never produces 1 entries of the vocabulary, such as 'C++'" in caplog.text
