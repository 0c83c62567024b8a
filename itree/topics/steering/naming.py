"""Drafts names for topics with a language model."""

import json
import logging
import re
from collections.abc import Iterator, Mapping

import numpy as np

from itree.errors import InputError, printable
from itree.progress import tracked
from itree.topics.documents.findings import Findings
from itree.topics.forest.topic_forest import TopicForest, walk
from itree.topics.steering.language_models import Ask

_EXAMPLES, _EXAMPLE_LENGTH, _MOST_LISTED = 3, 200, 12
_MOST_WORDS, _MOST_LENGTH = 8, 60  # of a name; a longer reply is something else
_CHATTER = re.compile(r"(?i)<think|(sure|sorry|here is|i|i'm|the (common )?(subject|topic|keywords))\b[ ,!]")
_log = logging.getLogger(__name__)


def draft_names(forest: TopicForest, findings: Findings, ask: Ask) -> dict[int, str]:
    """By id, in the forest's order."""
    drafted = dict(drafted_names(forest, findings, ask))
    return {key: drafted[key] for key in forest.ids if key in drafted}


def drafted_names(forest: TopicForest, findings: Findings, ask: Ask) -> Iterator[tuple[int, str]]:
    """Each id and its name, as they come. A parent is named after its children, and no two get the same name."""
    names, failed = list(forest.names), []
    order = [topic for topic in np.argsort(-np.array(forest.levels()), kind="stable").tolist() if not names[topic]]
    for (topic,) in tracked(([each] for each in order), "naming", len(order)):
        parent = forest.parents[topic]
        children = [name for name, above in zip(names, forest.parents, strict=True) if name and above == topic]
        siblings = [name for name, above in zip(names, forest.parents, strict=True) if name and above == parent]
        texts = [each["text"] for each in findings.topics[topic]["documents"] if each["text"]]
        folded, words = {each.casefold() for each in names if each}, forest.summary(topic)
        name = _cleaned(ask(_prompt(words, texts, children, [])))
        if not name or name.casefold() in folded:
            name = _cleaned(ask(_prompt(words, texts, children, [*siblings, *filter(None, [name])]))) or name
        if name.casefold() in folded:
            longer = (f"{name} ({word})" for word in [*words, forest.ids[topic]] if str(word) not in name.casefold())
            name = next((each for each in longer if each.casefold() not in folded), "")
        if name:
            names[topic] = name
            yield forest.ids[topic], name
        else:
            failed.append(str(forest.ids[topic]))
    if failed and len(failed) == len(order):
        raise InputError("the model gave no name that can be used; try one that follows instructions")
    if failed:
        _log.warning(f"The model gave no name for these topics, which keep their words: {', '.join(failed)}.")


def _prompt(words: list[str], texts: list[str], children: list[str], taken: list[str]) -> str:
    if children:
        lines = [f"Subtopics: {'; '.join(children[:_MOST_LISTED])}"]
    else:
        lines = [f"Example: {text[:_EXAMPLE_LENGTH]}" for text in texts[:_EXAMPLES]]
    lines.append(f"Keywords: {', '.join(words)}")
    if taken:
        lines.append(f"These names are taken, so choose another: {'; '.join(dict.fromkeys(taken[-_MOST_LISTED:]))}")
    lines.append("\nWhich subject do these keywords belong to? Reply with the subject only, in one to four words.")
    lines.append("Subject:")
    return "\n".join(lines)


def _cleaned(reply: str) -> str:
    """The reply's first line, without the wrapping that models add. Empty if that is no name."""
    lines = (line.strip(" *#`") for line in reply.rpartition("</think>")[2].splitlines())
    line = next((line for line in lines if line and not line.endswith(":")), "")
    if _CHATTER.match(line):
        line = "".join(re.findall(r'["“](.+?)["”]', line)[:1])
    line = re.sub(r"(?i)^(subject|topic|title|name|answer)\W*:", "", line).strip(" *`.,:;-")
    name = printable(" ".join(re.sub(r"""^["“']([^"“”]*?)\.?["”']$""", r"\1", line).split()))
    is_name = any(map(str.isalnum, name)) and len(name.split()) <= _MOST_WORDS and len(name) <= _MOST_LENGTH
    return name[0].upper() + name[1:] if is_name else ""


def edits_file(forest: TopicForest, names: Mapping[int, str], model: str) -> str:
    """TOML, with each topic's words beside its name for the reviewer."""
    lines = [
        "# A language model drafted these names. Correct them, and apply them with itree edit.",
        "# They are marked as drafted while the next line stays.",
        f"drafted_by = {json.dumps(printable(model), ensure_ascii=False)}",
        "\n[name]",
    ]
    levels = forest.levels()
    for topic in walk(forest.parents):
        if (key := forest.ids[topic]) in names:
            words = printable(", ".join(forest.summary(topic)[:6]))
            lines.append(f"{'  ' * (levels[topic] - 1)}{key} = {json.dumps(names[key], ensure_ascii=False)}  # {words}")
    return "\n".join(lines) + "\n"
