"""Prints a run's word classes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from itree.classes.result import TreeResult
from itree.classes.summary import LOW_SUPPORT, WordClass, verdict
from itree.commands.printing import print_chains, say

CLASSES_PRINTED = 120
WORDS_PRINTED = 8


def print_classes(result: TreeResult, run: Path) -> None:
    largest = {each.label: each for each in sorted(result.classes, key=lambda each: -each.size)[:CLASSES_PRINTED]}
    rows, metrics = list(_rows(result.outline, largest)), result.run.metrics
    width, is_judged = max(len("class"), *(len(start) for start, _ in rows)), len(result.samples) > 1
    say(f"{'class':<{width}} {'size':>7}{' support  ' * is_judged} commonest words")
    for start, each in rows:
        support = "" if each.support is None else f"{each.support:.0%}"
        mark = "?" if (each.support or 0) < LOW_SUPPORT else " "
        words = "  ".join(word for word, _ in each.words[:WORDS_PRINTED])
        say(f"{start:<{width}} {each.size:>7,}{f'{support:>8} {mark}' * is_judged} {words}")
    if is_judged and any((each.support or 0) < LOW_SUPPORT for each in largest.values()):
        say("A class marked ? has low support, or is too small to judge.")
    if len(result.classes) > len(largest):
        say(f"... and {len(result.classes) - len(largest):,} smaller classes, listed in classes.csv")
    say(
        f"\n{metrics['classes']:,} classes for {metrics['words']:,} words, written to {run}; open {run / 'report.html'}"
    )
    print_chains(metrics)
    say(verdict(result.classes, len(result.samples)))
    if inferred := metrics.get("inferred_tags"):
        say(f"{inferred:,} words had no tag; each one's inferred tag starts its Class= in tagged.conllu.")
    for column in () if result.settings["split_tags"] else ("upos", "xpos"):  # one column of tags tells of the other
        if scores := metrics.get(column):
            say(
                f"Against {column.upper()}, on {scores['words']:,} words: "
                f"many-to-one {scores['many_to_one']:.1f}, V-measure {scores['v_measure']:.1f}"
            )


def _rows(outline: list[Any], shown: dict[str, WordClass]) -> Iterator[tuple[str, WordClass]]:
    """Each class, after the lines that join it to its group."""
    for member in outline:
        rows = list(_rows(member, shown)) if isinstance(member, list) else []
        if isinstance(member, str) and member in shown:
            yield member, shown[member]
        for at, (start, each) in enumerate(rows):
            yield f"{'╶' if len(rows) == 1 else '┌' if at == 0 else '└' if at == len(rows) - 1 else '│'} {start}", each
