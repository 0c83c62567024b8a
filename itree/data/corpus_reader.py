"""Reads files and folders of any supported kind as one corpus."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from itree.data import table_files
from itree.data.corpus import MAX_DOCUMENTS, Corpus, Stream, batched, numbered
from itree.data.count_files import COUNT_READERS, name_labels, read_vocabulary
from itree.data.files import MAX_LINE_LENGTH, PathLike, as_paths, read_lines, suffix
from itree.data.folders import FORMATTED, read_document, read_folder
from itree.data.spool import Spool
from itree.data.table_files import Dialect
from itree.data.tables import Columns, TextColumns, as_documents, has_usual_name
from itree.errors import InputError

_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_READ = (".doc", ".odt", ".rtf", ".zip", ".tar", ".tgz", ".7z", ".pkl", ".pickle", ".rds", ".sav", ".dta")
# The starts of lines that are no documents: the tag of a record, and the time of a message or a subtitle.
_TAG = re.compile(r"[A-Z][A-Z0-9]{1,3} *- |%\w |\s*\w+ *= *[{\"]|(From|Subject|Date|Message-ID): ")
_RECORD = re.compile(r"PMID- |@\w+\{\S*,|%0 [A-Z]")  # how one starts, in formats that are not read
_TIME = re.compile(r"\W{0,2}(\d{1,4}[./-]\d\d?[./-]\d{1,4},? )?\d\d?:\d\d")


def read_corpus(
    paths: PathLike | Iterable[PathLike],
    *,
    vocabulary: PathLike | None = None,
    label_names: PathLike | None = None,
    text_column: TextColumns = None,
    label_column: str | int | None = None,
    id_column: str | int | None = None,
    quote_char: str = '"',
    header: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Read documents. A file's extension tells its format; docs/formats.md describes each, and the options."""
    return open_corpus(**locals()).whole()


READING_OPTIONS = dict(read_corpus.__kwdefaults__ or {})


def take_corpus_options(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the arguments of `read_corpus` from `given`, and return them."""
    return {name: given.pop(name) for name in READING_OPTIONS if name in given}


def open_corpus(paths: PathLike | Iterable[PathLike], **given: Any) -> Stream:
    """`read_corpus`, a block at a time."""
    options, inputs, notes = READING_OPTIONS | given, list(dict.fromkeys(as_paths(paths))), list[str]()
    encoding, source = options["encoding"], ", ".join(map(str, inputs))
    lists = {name: as_paths(options[name])[0] for name in ("vocabulary", "label_names") if options[name] is not None}
    words = read_vocabulary(lists["vocabulary"], encoding) if "vocabulary" in lists else None
    columns = Columns(options["text_column"], options["label_column"], options["id_column"])
    dialect = Dialect(columns, options["quote_char"], options["header"], options["separator"], options["sheet"])

    def blocks() -> Iterator[Corpus]:
        parts = [_read(path, words, dialect, encoding, notes) for path in inputs]
        found, done = parts[0] if len(parts) == 1 else _joined(inputs, parts, source), 0
        for block in name_labels(found, lists["label_names"], encoding) if "label_names" in lists else found:
            if (done := done + len(block)) > MAX_DOCUMENTS:
                raise InputError(f"{source}: over {MAX_DOCUMENTS:,} documents, the limit; give a part of them")
            yield block
        if not done:
            raise InputError(f"{source}: no documents; check the path and the format")

    reading = {name: value for name, value in options.items() if name not in lists and value != READING_OPTIONS[name]}
    return Stream(blocks(), source, words, [*inputs, *lists.values()], notes, reading=reading)


def _read(path: Path, words: list[str] | None, dialect: Dialect, encoding: str, notes: list[str]) -> Iterator[Corpus]:
    kind = suffix(path)
    if path.is_dir():
        yield from read_folder(path, encoding, notes)
    elif read_counts := COUNT_READERS.get("docword" if path.name.lower().startswith("docword") else kind):
        yield from read_counts(path, words, encoding, notes).blocks()
    elif kind in FORMATTED:
        yield Corpus([path.name], [read_document(path, encoding)])
    elif kind in (".conllu", ".conllup"):
        raise InputError(f"{path}: a treebank, not documents; give it to itree-sample")
    elif kind in _NOT_READ:
        raise InputError(f"{path}: {kind} files are not read; unpack it, or save the documents as CSV or plain text")
    elif kind in _WORKBOOKS:
        yield from as_documents(path, table_files.read_workbook(path, dialect, notes), dialect.columns, notes)
    elif kind in (".parquet", ".pq"):
        yield from as_documents(path, table_files.read_parquet(path), dialect.columns, notes)
    else:
        yield from _read_text(path, dialect, encoding, notes)


def _read_text(path: Path, dialect: Dialect, encoding: str, notes: list[str]) -> Iterator[Corpus]:
    """Where the name does not tell a table from a document a line, as on a pipe, the first lines do."""
    lines = read_lines(path, encoding, table_files.MAX_JSON_LENGTH if suffix(path) == ".json" else MAX_LINE_LENGTH)
    start = list(islice(lines, table_files.SAMPLE_ROWS))
    lines, opening = chain(start, lines), "".join("".join(start[:3])[:200].split())
    told = dialect.columns != Columns() or dialect.header or dialect.separator not in (None, "none")
    is_web_of_science = opening.startswith(("FNClarivate", "FNThomson", "FNISI"))
    if suffix(path) in _JSON or opening.startswith(('{"', '[{"')):
        yield from as_documents(path, table_files.read_json(path, lines), dialect.columns, notes)
    elif is_web_of_science or suffix(path) == ".ris" or any(line.startswith("TY  - ") for line in start[:10]):
        yield from as_documents(path, table_files.read_records(path, lines, is_web_of_science), dialect.columns, notes)
    elif suffix(path) in (".csv", ".tsv") or told or (not dialect.separator and _is_table(path, start, dialect)):
        tables = table_files.read_delimited(path, lines, dialect, notes)
        yield from as_documents(path, tables, dialect.columns, notes)
    else:
        if not dialect.separator:
            _refuse_other_lines(path, list(filter(str.strip, start)))
        notes += ["a line each", "ids are line numbers"]
        done = 0
        for texts in batched(lines, len):
            yield Corpus(numbered(len(texts), done), texts)
            done += len(texts)


def _is_table(path: Path, lines: list[str], dialect: Dialect) -> bool:
    """Tabs in every line are columns. Other separators also occur in prose, so they need a header."""
    separator = table_files.find_separator(path, [line.strip(" ") for line in lines], dialect.quote_char, least=0.9)
    if separator == "\t" and not all(line.startswith("\t") for line in lines if line.strip()):
        return True
    first = [cell.strip('"') for cell in next(filter(None, lines), "").split(separator or "\0")]
    return separator is not None and (has_usual_name(first) or " " not in "".join(first))


def _refuse_other_lines(path: Path, lines: list[str]) -> None:
    usual = max(2, sum(not line[0].isspace() for line in lines) / 4)  # a wrapped line is indented
    kinds = (
        (_RECORD, 0, "tagged records"),
        (_TAG, usual, "tagged records"),
        (_TIME, usual, "a chat, a log or subtitles"),
    )
    for pattern, most, kind in kinds:
        if sum(bool(pattern.match(line)) for line in lines) > most:
            remedy = (
                "save it as RIS, or as a table with a row a document; or give --separator none to take each line as one"
            )
            raise InputError(f"{path}: its lines look like {kind}; {remedy}")
    fields = [field for line in lines for field in line.split()[1:]]
    if fields and all(re.fullmatch(r"\d+(:[\d.e-]+)?", field) for field in fields):
        remedy = "end its name in .feat, .svmlight or .ldac, or for UCI's format start it with docword"
        raise InputError(f"{path}: numbers and no words, so perhaps counts; {remedy}")


def _joined(paths: list[Path], parts: list[Iterator[Corpus]], source: str) -> Iterator[Corpus]:
    """If ids would clash, each gets its file's name before it, with as many folders as tell the files apart."""
    spool, hashes, widths = Spool[tuple[Path, Corpus]](), [np.zeros(0, int)], set[int]()
    for path, blocks in zip(paths, parts, strict=True):
        for block in blocks:
            spool.append((path, block))
            hashes.append(np.fromiter(map(hash, block.ids), int))
            widths.add(0 if block.counts is None else block.counts.shape[1])
    if 0 in widths and len(widths) > 1:
        raise InputError(f"{source}: some hold texts and some counts; give one kind")
    clash = len(np.unique(np.concatenate(hashes))) < sum(map(len, hashes))
    common = os.path.commonpath([path.absolute().parent for path in paths])
    for path, block in spool:
        if clash:
            name = path.absolute().relative_to(common).as_posix()
            block.ids = [f"{name}:{key}" for key in block.ids]
        if block.counts is not None:
            block.counts.resize(len(block), max(widths))
        yield block
