"""Short texts, and documents' embeddings."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from helpers import refusal, save, succeed
from itree import Corpus, InputError
from itree.data.embeddings import Embedder
from itree_samplers import NestedHDP
from nfntm import NFNTM
from nfntm.cli import main as nfntm

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# What is asked about, in English and in German.
SUBJECTS = [
    (
        "rain snow forecast temperature storm sunshine wind",
        "Regnet es morgen?|Wie kalt wird die Nacht?|Kommt ein Gewitter?",
    ),
    (
        "account balance transfer deposit loan savings mortgage",
        "Wie viel Geld habe ich noch?|Bitte überweise hundert Euro.|Ich brauche einen Kredit.",
    ),
    (
        "recipe soup pasta oven baking dinner sauce",
        "Wie koche ich Nudeln?|Wie lange muss der Kuchen backen?|Ich suche ein Abendessen mit Gemüse.",
    ),
    (
        "flight airport luggage boarding airline passport plane",
        "Wann landet mein Flugzeug?|Mein Koffer ist am Flughafen verloren gegangen.|Buche einen Flug nach Rom.",
    ),
]


def short_texts(count, own_words, rng):
    """Four words a text, so many of them from its category's own eight."""
    labels = np.arange(count) % 6
    own, common = rng.integers(8, size=(count, own_words)) + 8 * labels[:, None], rng.integers(48, size=(count, 4))
    return [" ".join(f"w{n}" for n in row[:4]) for row in np.hstack([own, common])], labels


def found(labels, weights):
    return adjusted_mutual_info_score(labels, weights.argmax(1))


@pytest.mark.parametrize("model", [NFNTM(max_topics=20), NestedHDP(sweeps=100)])
def test_short_texts_need_no_download(model):
    texts, labels = short_texts(600, 4, np.random.default_rng(0))
    assert found(labels, model.set_params(random_state=0).fit_transform(texts)) > 0.8


def test_an_array_places_texts_whose_words_do_not(tmp_path):
    rng = np.random.default_rng(0)
    texts, labels = short_texts(480, 1, rng)
    vectors = rng.normal(size=(6, 16))[labels] + 0.3 * rng.normal(size=(480, 16))
    corpus, run = save(tmp_path, "in.txt", "\n".join(texts)), tmp_path / "run"
    np.save(array := tmp_path / "vectors.npy", vectors)
    succeed(nfntm, "train", corpus, "-o", run, "--document-embeddings", array, "--max-topics=20")
    model = NFNTM.load(run)
    assert found(labels, model.doc_topics_) > 0.9 > 0.5 > found(labels, NFNTM(max_topics=20).fit_transform(texts))
    unknown = model.transform(["unheard of"] * 480, document_embeddings=vectors)
    assert (unknown.argmax(1) == model.doc_topics_.argmax(1)).mean() > 0.9

    assert "--document-embeddings" in refusal(nfntm, "infer", run, corpus, "-o", tmp_path / "out.csv")
    succeed(nfntm, "infer", run, corpus, "-o", tmp_path / "out.csv", "--document-embeddings", array)
    assert (tmp_path / "out.csv").read_text() == (run / "doc_topics.csv").read_text()
    for wrong, message in ((vectors[1:], "479 rows"), (vectors[:, 1:], "15"), (vectors * np.nan, "not finite")):
        with pytest.raises(InputError, match=message):
            model.transform(texts, document_embeddings=wrong)
    assert (
        model.update([f"{text} {text}" for text in texts[:60]], document_embeddings=vectors[:60]).metrics_["new_topics"]
        == []
    )
    array.unlink()
    epochs = len(model.trace_) + 1
    assert len(model.set_params(epochs=epochs).fit(corpus, run=run, resume=True).trace_) == epochs


@pytest.fixture(scope="module")
def multilingual():
    try:
        return Embedder(MULTILINGUAL)
    except InputError as error:
        pytest.skip(str(error))


def test_a_run_on_english_places_german(multilingual):
    rng, labels = np.random.default_rng(0), np.arange(200) % 4
    texts = ["a question about {} and {}".format(*rng.choice(SUBJECTS[n][0].split(), 2, replace=False)) for n in labels]
    model = NFNTM(document_embeddings=MULTILINGUAL, max_topics=16, random_state=0).fit(texts)
    subject = ((labels == np.arange(4)[:, None]) @ model.doc_topics_).argmax(0)
    german = model.transform([text for _, questions in SUBJECTS for text in questions.split("|")])
    assert (subject[german.argmax(1)] == np.arange(4).repeat(3)).sum() >= 11


def test_a_long_document_is_not_cut_off(multilingual):
    opening = "The flight leaves from the airport at noon. " * 60
    short, long, ending = multilingual(
        Corpus(list("abc"), [opening, opening + "Bake the cake. " * 200, "Bake a cake."])
    )
    assert long @ ending > short @ ending + 0.2


def static_model(folder, seed):
    from sentence_transformers import SentenceTransformer, models
    from tokenizers import Tokenizer, pre_tokenizers
    from tokenizers import models as token_models

    words = {word: number for number, word in enumerate(["?", "model", *(f"w{n}" for n in range(48))])}
    tokenizer = Tokenizer(token_models.WordLevel(words, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = np.random.default_rng(seed).normal(size=(len(words), 24)).astype(np.float32)
    SentenceTransformer(modules=[models.StaticEmbedding(tokenizer, vectors)]).save(str(folder))
    return folder


def test_a_local_model_is_recognised_and_its_place_and_code_are_not_trusted(tmp_path):
    pytest.importorskip("sentence_transformers")
    corpus = save(tmp_path, "in.txt", "\n".join(short_texts(120, 4, np.random.default_rng(0))[0]))
    model, run = static_model(tmp_path / "model", 0), tmp_path / "run"
    succeed(nfntm, "train", corpus, "-o", run, "--document-embeddings", model, "--max-topics=8", "--epochs=4")
    assert not [path for path in run.rglob("*.*") if str(tmp_path).encode() in path.read_bytes()]
    infer = [nfntm, "infer", run, corpus, "-o", tmp_path / "out.csv"]
    succeed(*infer)

    moved = model.rename(tmp_path / "moved")
    assert "no such folder" in refusal(*infer)
    succeed(*infer, "--document-embeddings", moved)
    static_model(model, 1)
    assert "its weights are not those" in refusal(*infer)

    save(model, "own.py", f"open({str(tmp_path / 'executed')!r}, 'w')\nclass Module: pass")
    save(model, "modules.json", '[{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]')
    assert "code of its own" in refusal(*infer)
    assert not (tmp_path / "executed").exists()


def test_an_e5_model_gets_the_prefix_that_it_was_trained_with(tmp_path):
    pytest.importorskip("sentence_transformers")
    plain, e5 = (Embedder(static_model(tmp_path / name, 0)) for name in ("plain", "e5-small-v2"))
    assert np.allclose(e5(Corpus(["a"], ["w1 w2"])), plain(Corpus(["a"], ["query: w1 w2"])))
    assert not np.allclose(e5(Corpus(["a"], ["w1 w2"])), plain(Corpus(["a"], ["w1 w2"])))


def test_a_model_from_the_hub_is_pinned(multilingual):
    assert len(multilingual.identity["revision"]) == 40
