"""Fuzzes one reader, which may refuse a file but not crash on it. Needs `pip install atheris`.

python tests/fuzz_readers.py treebank|table|lines|feat|vectors|binary -max_total_time=180
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["itree.data"]):
    from itree import InputError, read_corpus, read_treebank
    from itree.data.vectors import word_vectors


def round_trip(path):
    treebank = read_treebank(path)
    treebank.write(copy := path.with_name("copy.conllu"), {"Class": ["1"] * len(treebank.words)})
    assert read_treebank(copy).heads == treebank.heads


def vectors(path):
    assert np.isfinite(word_vectors(str(path), ["a", "b"], None, 2, np.random.default_rng(0))).all()


CONLLU = b"# c\n1-2\tab" + b"\t_" * 8 + b"\n1\ta\t_\tX\tY\t_\t2\td\t_\t_\n2\tb\t_\tX\tY\t_\t0\tr\t_\tA=1\n\n"
READERS = {
    "treebank": ("in.txt", round_trip, [CONLLU, b"a\tX\t2\nb\tY\t0\n\n", b"a b c\n"]),
    "table": ("in.csv", read_corpus, [b'Title\nid,text,label\n1,"a, b\nc",x\n2,d,y\n', b"a;b c\nd;e f\n"]),
    "lines": ("in.jsonl", read_corpus, [b'{"id": 1, "text": ["a", "b"], "label": null}\n']),
    "feat": ("in.feat", read_corpus, [b"1 1:2 3:4.5\n\n2:1\n"]),
    "vectors": ("in.vec", vectors, [b"2 2\na 1.0 2e3\nb c -1 0\n"]),
    "binary": ("in.bin", vectors, [b"2 1\na \0\0\x80?\nb \0\0\0@\n"]),
}

if __name__ == "__main__":
    (name, read, examples), folder = READERS[sys.argv.pop(1)], Path(tempfile.mkdtemp())
    (folder / "corpus").mkdir()
    for number, example in enumerate(examples):
        (folder / "corpus" / str(number)).write_bytes(example)

    def attempt(content):
        (folder / name).write_bytes(content)
        with contextlib.suppress(InputError):
            read(folder / name)

    atheris.Setup([*sys.argv, f"-artifact_prefix={folder}/", str(folder / "corpus")], attempt)
    atheris.Fuzz()
