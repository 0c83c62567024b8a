"""Reads files that are one document each: text, HTML, PDF and Word."""

import logging
import mimetypes
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import regex

from itree.data.corpus import Corpus, batched
from itree.data.files import is_about_the_data, open_file, read_lines, read_whole, suffix, visible_files
from itree.errors import InputError, import_extra

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", "")
_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".ris", ".bib", ".nbib"),
    *(".feat", ".mtx", ".conllu", ".vocab", ".toml", ".ini"),
)
_PLAIN_TYPES = ("text/plain", "text/markdown", "message/rfc822", "application/x-tex", "application/x-latex")
_KNOWN_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine
_INLINE_TAGS = ["a", "abbr", "b", "code", "em", "font", "i", "mark", "span", "strong", "sub", "sup", "u", "wbr"]
_log = logging.getLogger(__name__)


def _html(path: Path, encoding: str) -> str:
    from bs4 import BeautifulSoup
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(read_whole(path).read(), is_html=True)
    page = BeautifulSoup(
        "\n".join(read_lines(path, declared if declared and encoding == "utf-8" else encoding)), "html.parser"
    )
    for tag in page(_INLINE_TAGS):
        tag.unwrap()
    page.smooth()
    return page.get_text("\n")


def _pdf(path: Path, encoding: str) -> str:
    from pdfminer.high_level import extract_text
    from pdfminer.layout import LAParams

    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    text = unicodedata.normalize("NFKC", extract_text(read_whole(path), laparams=LAParams(all_texts=True)))
    text, lost = regex.subn(r"\S*\(cid:\d+\)\S*", "", text)
    if lost:
        _log.warning(f"{path}: {lost:,} words are left out, as its fonts do not name their letters; OCR recovers them.")
    return regex.sub(r"(?<=\p{L})[-\xad] *\n(?=\p{Ll})", "", text)


def _word(path: Path, encoding: str) -> str:
    """A text box is stored twice, the second time as a fallback for old programs."""
    from docx import Document

    parts = Document(read_whole(path)).element.xpath("(//w:p|//w:r)[not(ancestor::*[local-name()='Fallback'])]")
    return "".join("\n" if part.tag.endswith("}p") else part.text for part in parts)


# Each format's library, and its reader.
FORMATTED: dict[str, tuple[str, Callable[[Path, str], str]]] = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], ("bs4", _html)),
    ".pdf": ("pdfminer", _pdf),
    ".docx": ("docx", _word),
}


def read_document(path: Path, encoding: str) -> str:
    if suffix(path) not in FORMATTED:
        return "\n".join(read_lines(path, encoding))
    library, read = FORMATTED[suffix(path)]
    import_extra(library, "documents", f"{path}: reading it")
    try:
        text = read(path, encoding)
    except InputError:
        raise
    except Exception as error:  # these libraries raise whatever their parsers meet
        raise InputError(
            f"{path}: damaged or locked ({type(error).__name__}); save it again, or move it away"
        ) from None
    if not text.strip():
        _log.warning(f"{path}: it has no text; if it is a scan, run OCR on it.")
    return text.encode(errors="replace").decode()


def _reason_to_skip(path: Path) -> str | None:
    """What follows the dot in `J.Smith` or `notes.v2` is no extension."""
    if is_about_the_data(path):
        return "read-me files and licences"
    if suffix(path) in FORMATTED:
        return None if find_spec(FORMATTED[suffix(path)][0]) else "they need pip install 'infinite-tree[documents]'"
    if suffix(path) in _TEXT_SUFFIXES:
        return None
    if suffix(path) in _DATA_SUFFIXES:
        return "tables and data, which are read if you name them"
    with open_file(path) as file:
        binary = b"\0" in file.read(2000)
    return (
        "not text"
        if binary or _KNOWN_TYPES.types_map[True].get(suffix(path), "text/plain") not in _PLAIN_TYPES
        else None
    )


def read_folder(folder: Path, encoding: str, notes: list[str]) -> Iterator[Corpus]:
    """A document a file, labelled by the subfolder that it is in."""
    by_reason = defaultdict(list)
    for path in visible_files(folder):
        by_reason[_reason_to_skip(path)].append(path.relative_to(folder))
    inside = by_reason.pop(None, [])
    skipped = [
        f"{len(paths):,} ({reason}): {', '.join(map(str, paths[:5]))}{', …' * (len(paths) > 5)}"
        for reason, paths in by_reason.items()
    ]
    if not any((folder / path).stat().st_size for path in inside):  # Spark leaves an empty _SUCCESS beside its tables
        raise InputError(
            f"{folder}: no text files; name any tables in it themselves, as in FOLDER/*.parquet. "
            f"Skipped {'; '.join(skipped) or 'none'}"
        )
    if skipped:
        _log.warning(f"{folder}: skipped {'; '.join(skipped)}.")
    labelled = any(len(path.parts) > 1 for path in inside)
    notes += ["a file each", "ids are their paths", *["labels are their subfolders"] * labelled]
    for block in batched(
        ((path, read_document(folder / path, encoding)) for path in inside), lambda each: len(each[1])
    ):
        names = [path.as_posix().encode(errors="replace").decode() for path, _ in block]
        labels = [name.rpartition("/")[0] for name in names] if labelled else None
        yield Corpus(names, [text for _, text in block], labels=labels)
