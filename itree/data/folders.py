"""Reads files that are one document each: text, HTML, PDF and Word."""

import logging
import mimetypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from itree.data.corpus import Corpus, batched
from itree.data.files import is_about_the_data, open_file, read_lines, read_whole, suffix, visible_files
from itree.errors import InputError, import_extra

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", "")
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".feat", ".mtx", ".conllu", ".vocab", ".toml", ".ini")
_PLAIN_TYPES = ("text/plain", "text/markdown", "message/rfc822", "application/x-tex", "application/x-latex")
_KNOWN_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine
_log = logging.getLogger(__name__)


def _html(content: IO[bytes]) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(content.read(), "html.parser")
    for block in page(["p", "div", "br", "li", "td", "th", "title", *(f"h{level}" for level in range(1, 7))]):
        block.insert_before("\n")
        block.insert_after("\n")
    return page.get_text()


def _pdf(content: IO[bytes]) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    return "\n".join(page.extract_text() for page in PdfReader(content).pages)


def _word(content: IO[bytes]) -> str:
    from docx import Document

    return "\n".join(paragraph.text for paragraph in Document(content).element.xpath("//w:p"))


# Each format's library, and its reader.
FORMATTED: dict[str, tuple[str, Callable[[IO[bytes]], str]]] = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], ("bs4", _html)),
    ".pdf": ("pypdf", _pdf),
    ".docx": ("docx", _word),
}


def read_document(path: Path, encoding: str) -> str:
    if suffix(path) not in FORMATTED:
        return "\n".join(read_lines(path, encoding))
    library, read = FORMATTED[suffix(path)]
    import_extra(library, "documents", f"{path}: reading it")
    content = read_whole(path)
    try:
        text = read(content)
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
    if not inside:
        raise InputError(
            f"{folder}: no text files; name a CSV or .feat file itself. Skipped {'; '.join(skipped) or 'none'}"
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
