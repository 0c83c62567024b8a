"""Reading and writing treebanks."""

import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import CASES, COMMANDS, succeed
from itree import InputError, read_treebank

CONLLU = """\
# newdoc
# text = Vámonos al Hà Nội
1-2\tVámonos\t_\t_\t_\t_\t_\t_\t_\t_
1\tVamos\tir\tVERB\tv\t_\t0\troot\t_\t_
2\tnos\tyo\tPRON\tp\tbroken feats\t1\tobj\t_\tClass=old|SpaceAfter=No
2.1\tgap\t_\t_\t_\t_\t_\t_\t1:dep\t_
3\tHà Nội\t_\tPROPN\tn\t_\t1\tobl\t_\t_

1\t#\t_\tSYM\ts\t_\t2\tdep\t_\t_
2\t_\t_\tSYM\ts\t_\t0\troot\t_\t_
3\t \t_\tSYM\ts\t_\t0\troot\t_\t_

"""
MALT = "#\t#\t2\n200\tCD\t0\n\nGo\tVB\t0\tROOT\n"


def read(tmp_path, content, name="t.conllu", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_treebank(tmp_path / name, **options)


def conll(*heads):
    return "".join(f"{i}\tw\t_\t_\t_\t_\t{head}\t_\t_\t_\n" for i, head in enumerate(heads, 1)) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        CONLLU,
        CONLLU.replace("\n", "\r\n"),
        CONLLU.replace("\n", "\r"),
        "\ufeff" + CONLLU.replace("\n\n1", "\n\n\ufeff1"),
        CONLLU.rstrip("\n"),
        "\n\n" + CONLLU.replace("\n\n", "\n \t\n\n"),
        "#\n# a block with no sentence\n\n" + CONLLU + "# the end\n",
        unicodedata.normalize("NFD", CONLLU),
        CONLLU.replace("\t_\n", "\t_\t\n"),
        CONLLU.replace("\t0\t", "\t\x1d0 \t"),
    ],
)
def test_conllu_however_it_was_saved(tmp_path, content):
    treebank = read(tmp_path, content)
    assert treebank.words == ["Vamos", "nos", "Hà Nội", "#", "_", " "]
    assert treebank.heads == [0, 1, 1, 2, 0, 0]
    assert treebank.xpos == list("vpnsss")
    assert [len(sentence) for sentence in treebank.trees(skip_invalid=False)] == [3, 3]


def test_output_is_the_input_line_for_line(tmp_path):
    read(tmp_path, CONLLU).write(tmp_path / "out", {"Class": ["1", "2", "3", None, None, None]})
    expected = CONLLU.replace("root\t_\t_", "root\t_\tClass=1", 1).replace("obl\t_\t_", "obl\t_\tClass=3")
    assert (tmp_path / "out").read_text() == expected.replace("Class=old|SpaceAfter=No", "SpaceAfter=No|Class=2")


@pytest.mark.parametrize("content", [MALT, MALT.replace("\t", " ")])
def test_malt_tab_has_no_comments(tmp_path, content):
    treebank = read(tmp_path, content, "t.dp")
    assert (treebank.words, treebank.xpos, treebank.heads) == (["#", "200", "Go"], ["#", "CD", "VB"], [2, 0, 0])
    assert treebank.lines[3] == "1\tGo\t_\t_\tVB\t_\t0\tROOT\t_\t_"


@pytest.mark.parametrize("content", [conll(2, 0).replace("\t", "  "), conll(2, 0).replace("\t_\t_\n", "\n")])
def test_conll_with_spaces_or_eight_columns(tmp_path, content):
    assert read(tmp_path, content, "t.conll").lines == conll(2, 0).splitlines()


def test_tokenised_text(tmp_path):
    treebank = read(tmp_path, "# 1 hit\n\n1 a  b\n", "t.txt")
    assert treebank.words == ["#", "1", "hit", "1", "a", "b"]
    with pytest.raises(InputError, match="--sequence"):
        treebank.trees(skip_invalid=True)


def test_folders_and_gzip(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/b.CONLLU.GZ").write_bytes(gzip.compress(conll(0, 1).encode()))
    (tmp_path / "a.dp").write_text(MALT)
    for other in ("README.md", "LICENSE.txt", "notes.txt", ".hidden.conllu"):
        (tmp_path / other).write_text("not a treebank")
    assert read_treebank(tmp_path).words == ["#", "200", "Go", "w", "w"]


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ((0, 3, 2), r":4: word 2 .* cycle"),
        ((1,), ":3: .* cycle"),
        ((0, 9), ":4: .* out of range"),
        ((0, "_"), ":4: .* no head"),
    ],
)
def test_a_sentence_that_is_no_tree(tmp_path, heads, message):
    treebank = read(tmp_path, conll(0) + conll(*heads))
    with pytest.raises(InputError, match=rf"t\.conllu{message}.*--skip-invalid"):
        treebank.trees(skip_invalid=False)
    assert len(treebank.trees(skip_invalid=True)) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sentences"),
        (conll(0) + "1\tw\t_\t_\t_\t_\t0\n", ":3: 7 columns"),
        (conll(0)[:-1] + conll(0), ":2: word 1 stands where word 2 should"),
        (conll(0).replace("1", "x", 1), ":1: 'x' is no word number"),
        (CONLLU.replace("\t", " "), ":5: 11 columns .*spaces for tabs"),
        ("1\tThe dog barks .\n", ":1: a tab, then several words"),
        ("just some words\n", ":1: no tabs"),
        (conll(*[0] * 5001), ":5001: .* over 5,000 words"),
        (conll(0).encode() + "1\tcafé".encode("cp1252"), ":3: .*--encoding"),
        (CONLLU.encode("utf-16"), ":1: .*--encoding"),
        (CONLLU.encode("utf-16-le"), ":1: .*--encoding"),
    ],
    ids=range(11),
)
def test_bad_files_name_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_other_encodings_on_request(tmp_path):
    assert read(tmp_path, CONLLU.encode("utf-16"), encoding="utf-16").words[2] == "Hà Nội"
    with pytest.raises(InputError, match="unknown encoding"):
        read(tmp_path, CONLLU, encoding="nonsense")
    with pytest.raises(InputError, match="gzip"):
        read(tmp_path, gzip.compress(CONLLU.encode())[:-9], "t.conllu.gz")


forms = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=4)


@given(
    st.lists(st.lists(forms.map(lambda form: unicodedata.normalize("NFC", form)), min_size=1, max_size=5), min_size=1)
)
def test_any_words_survive_writing_and_reading(tmp_path_factory, sentences):
    folder = tmp_path_factory.mktemp("round")
    malt = "\n".join("".join(f"{word}\tT\t{head}\n" for head, word in enumerate(sentence)) for sentence in sentences)
    words = [word for sentence in sentences for word in sentence]
    read(folder, malt, "t.dp").write(folder / "out.conllu", {"Class": ["7"] * len(words)})
    again = read_treebank(folder / "out.conllu")
    assert (again.words, again.misc("Class")) == (words, ["7"] * len(words))


def test_real_faults(data):
    treebank = read_treebank(data / "treebanks/UD_Icelandic-IcePaHC/rejected-not-trees.conllu")
    assert (len(treebank.sentences), len(treebank.trees(skip_invalid=True))) == (39, 6)


@pytest.mark.parametrize(
    ("name", "words", "heads", "tags"),
    [
        ("reordered.conllup", "dogs bark", [2, 0], "NOUN VERB"),
        ("extra-column.conllup", "the dog runs a cat sleeps", [2, 3, 0] * 2, "NOUN " * 6),
        ("conll-2009.conll", "dogs bark", [2, 0], "NNS VBP"),
        ("numbered.tsv", "The dog Cats sleep", [2, 0] * 2, "DT NN NNS VB"),
        ("phead.conllx", "dogs bark", [2, 0], "N V"),
    ],
)
def test_other_layouts(name, words, heads, tags):
    treebank = read_treebank(CASES / "treebanks" / name)
    assert (treebank.words, treebank.heads) == (words.split(), heads)
    assert treebank.tags(treebank.filled_tag_columns()[0]) == tags.split()
    assert set(treebank.column(8)) == {"_"}
    assert set(treebank.column(9)) == {"NER=O" if name.endswith(".conllup") else "_"}


def test_control_characters_are_shown_and_not_sent(tmp_path):
    printed = succeed(
        COMMANDS["itree-sample"], CASES / "treebanks/terminal-escapes.conllu", "-o", tmp_path, "--sweeps=2"
    )
    assert ("[31mred" in printed, "\x1b" in printed, "\x07" in printed) == (True, False, False)
