"""From texts to words."""

import json
import unicodedata

import numpy as np
import pytest
import wordfreq

from helpers import CASES, counted, save, succeed
from itree import Corpus, InputError, TopicForest, read_corpus
from itree.data.earlier_tokenizers import SecondTokenizer
from itree.data.embeddings import Embedder
from itree.data.stop_words import stop_lists
from itree.data.text import count_words
from itree.data.tokenizer import Tokenizer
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


@pytest.mark.parametrize(
    ("name", "settings", "kept", "dropped"),
    [
        ("russian.txt", {}, "россия война деньги работа", "это что"),
        ("stop-content.txt", {}, "trabajo empleo estado", "el para"),
        ("stopword-gaps.txt", {"language": "ro,el,ur,lt"}, "pace", "și είναι میں dėl"),
        ("ukrainian.txt", {"lemmas": True}, "ціна", "це що"),
        ("lemmas-de.txt", {"lemmas": True}, "schule haus frage reise", "schulen hausen fragen reisen"),
    ],
)
def test_other_languages(name, settings, kept, dropped):
    words = set(counted(CASES / "words" / name, **settings).vocabulary)
    assert words & {*kept.split(), *dropped.split()} == set(kept.split())


@pytest.mark.parametrize("language", sorted(stop_lists().keys() - {"et", "la", "th", "ko"}))
def test_stop_lists_have_each_languages_commonest_words(language):
    """wordfreq lacks three of the languages, and cuts Korean into other units."""
    code, own = {"no": "nb", "hr": "sh", "tl": "fil"}.get(language, language), stop_lists()[language]
    frequencies, folded = wordfreq.get_frequency_dict(code, "small"), {word.casefold() for word in own}
    commonest = [word for word in list(frequencies)[:20] if word.isalpha() and len(word) > 1]
    assert sum(word not in folded for word in commonest) <= 3
    if language not in ("zh", "vi", "ro"):  # with traditional forms, phrases, and both kinds of cedilla
        assert sum(word not in frequencies for word in folded) <= 3
    assert all(Tokenizer().fold(word) == word for word in own)


def test_a_language_with_no_list_is_named(caplog):
    text = "Serikali imetangaza kwamba wanafunzi wote watarudi shuleni wiki ijayo baada ya likizo ndefu"
    assert counted([text] * 2).vocabulary.tokenizer.languages == ("sw",)
    assert "no stop words for the language 'sw'" in caplog.text


def test_ligatures_and_wide_letters_are_plain_ones():
    assert Tokenizer()("ﬁnancial ＡＢＣ Windows™") == ["financial", "abc", "windows"]
    assert SecondTokenizer(2)("ﬁnancial @ann") == ["ﬁnancial", "ann"]


def test_the_stronger_of_two_overlapping_pairs_is_the_phrase():
    words = counted(CASES / "words/phrases.txt", phrases=True).vocabulary
    assert {"new york", "saw new", "york city"} & set(words) == {"new york"}


def test_a_line_of_stop_words_with_spaces_is_a_question():
    with pytest.raises(InputError, match=":1: one phrase, or several words"):
        counted(["rose weed"] * 2, stop_words=CASES / "words/spaced-stop-words.txt")


def test_a_topic_shows_only_words_that_it_has():
    words = np.array([[5, 3, 0, 0, 0, 0], [0, 0, 2, 2, 1, 1]]) + 0.1
    forest = TopicForest(words / words.sum(1)[:, None], list("abcdef"), [None, None])
    assert forest.top_words(0) == forest.summary(0) == ["a", "b"]


def test_a_signature_forms_no_topic_and_a_common_answer_stays():
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(50)]
    texts = [" ".join(rng.choice(words, 8)) + "." for _ in range(200)]
    texts[::5] = [f"{text}\nSent from my phone at {n}:00" for n, text in enumerate(texts[::5])]
    texts += ["[deleted]", "prices are too high"] * 10
    found = counted(texts, language="none")
    assert set(found.vocabulary) - set(words) == {"prices", "are", "too", "high"}
    assert found.dropped["repeats"] == ["sent from my phone at 0:0", "[deleted]"]
    assert count_words(read_texts(["prices. Sent from my phone at 9:15"]), found.vocabulary).sum() == 1
    assert "phone" in counted(texts, keep_repeats=True).vocabulary


def test_every_piece_of_a_long_text_fits_the_model():
    pytest.importorskip("sentence_transformers")
    embedder, text = Embedder("sentence-transformers/all-MiniLM-L6-v2"), (CASES / "words/dense-tail.txt").read_text()
    pieces = embedder._pieces(text)
    assert "".join(pieces) == text
    assert max(map(len, embedder._model.tokenizer(pieces)["input_ids"])) <= 256
