"""A sentence as it was written: its tokens and the spaces between them. And CoNLL-U that UD's validator accepts."""

import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import regex

from itree.data.treebank import FEATS, FORM, ID, MISC, Sentence, Treebank, comment_value

_NO_SPACE = "SpaceAfter=No"
_EMPTY_NODE = regex.compile(r"\d+\.\d+\t")
_NEW_DOCUMENT = regex.compile(r"#\s*newdoc\b")
_OWN_COMMENT = regex.compile(r"#\s*(sent_id|text)\s*(=|$)|#\s*sent_id\s")


class Token(NamedTuple):
    form: str
    words: tuple[str, ...]  # several in a multiword token
    space_after: bool = True


def _rows(treebank: Treebank, sentence: Sentence) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Each token's cells, and those of its words. A token of one word has the same for both."""
    word = sentence.start
    while word < sentence.stop:
        line = treebank.word_lines[word]
        while line and _EMPTY_NODE.match(treebank.lines[line - 1]):
            line -= 1
        above = treebank.lines[line - 1].split("\t") if line else [""]
        first, _, last = above[ID].partition("-")
        is_span = len(above) > MISC and last.isdecimal() and first == str(word - sentence.start + 1)
        end = min(max(sentence.start + int(last), word + 1), sentence.stop) if is_span else word + 1
        words = [treebank.lines[at].split("\t") for at in treebank.word_lines[word:end]]
        yield above if len(words) > 1 else words[0], words
        word = end


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def tokens_of(treebank: Treebank, sentence: Sentence) -> list[Token]:
    """The spaces are those of `# text` if it has the same tokens, and else those of `SpaceAfter`."""
    tokens = [
        Token(
            _plain(cells[FORM]) or "_",
            tuple(_plain(word[FORM]) or "_" for word in words),
            _NO_SPACE not in cells[MISC].split("|"),
        )
        for cells, words in _rows(treebank, sentence)
    ]
    text, at, spaced = _plain(comment_value(treebank.comments(sentence), "text") or ""), 0, []
    for token in tokens:
        if not text.startswith(token.form, at):
            return tokens
        at += len(token.form) + (space := text.startswith(" ", at + len(token.form)))
        spaced.append(token._replace(space_after=space))
    return [*spaced[:-1], tokens[-1]] if at == len(text) else tokens


def text_of(tokens: Sequence[Token]) -> str:
    return "".join(token.form + " " * token.space_after for token in tokens).rstrip()


def with_spacing(misc: str, space_after: bool) -> str:
    items = [item for item in misc.split("|") if item.strip() not in ("", "_")]
    if space_after or _NO_SPACE not in items:
        items = [item for item in items if not item.startswith("SpaceAfter=")] + [_NO_SPACE] * (not space_after)
    return "|".join(items) or "_"


def _documents(treebank: Treebank) -> Iterator[tuple[str, int]]:
    """For each sentence: a name for its file, and its number there."""
    for file, group in groupby(treebank.sentences, lambda sentence: sentence.file):
        sentences = list(group)
        checksum = zlib.crc32("".join(treebank.words[sentences[0].start : sentences[-1].stop]).encode(errors="replace"))
        stem = regex.sub(r"[^\w-]+", "-", _plain(Path(file).name.partition(".")[0]))
        yield from ((f"{stem}-{checksum:08x}", number) for number in range(1, len(sentences) + 1))


def well_formed(treebank: Treebank) -> Treebank:
    """Each sentence gets a `sent_id` of its own and a `text` that agrees with it. Empty nodes and stray lines go.

    A file with no ids is one document, named by the file and its words, so that the outputs of several can be joined.
    """
    lines, word_lines, given, used = list[str](), list[int](), treebank.sentence_ids(), set[str]()
    reserved = set(given)
    for sentence, name, (document, number) in zip(treebank.sentences, given, _documents(treebank), strict=True):
        if number == 1 and not name and not any(map(_NEW_DOCUMENT.match, treebank.comments(sentence))):
            lines.append(f"# newdoc id = {document}")
        if not name or name in used or regex.search(r"\s|/.*/", name):
            name = f"{document}-{number}"
            while name in reserved or name in used:
                name += "b"
        used.add(name)
        tokens = tokens_of(treebank, sentence)
        lines += [
            unicodedata.normalize("NFC", line) for line in treebank.comments(sentence) if not _OWN_COMMENT.match(line)
        ]
        lines += [f"# sent_id = {name}", f"# text = {text_of(tokens)}"]
        for token, (cells, words) in zip(tokens, _rows(treebank, sentence), strict=True):
            if len(words) > 1:
                span = f"{words[0][ID]}-{words[-1][ID]}"
                typo = "Typo=Yes" if "Typo=Yes" in cells[FEATS] else "_"  # the one feature that such a token may have
                lines.append(
                    "\t".join([span, token.form, *"___", typo, *"___", with_spacing(cells[MISC], token.space_after)])
                )
            for form, word in zip(token.words, words, strict=True):
                word[FORM], word[MISC] = form, with_spacing(word[MISC], token.space_after or len(words) > 1)
                word_lines.append(len(lines))
                lines.append(unicodedata.normalize("NFC", "\t".join(word)))
        lines.append("")
    return replace(treebank, lines=lines, word_lines=word_lines)
