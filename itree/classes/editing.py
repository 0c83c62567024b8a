"""Names and merges a run's classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from itree.classes.labels import tag_name
from itree.classes.result import TreeResult
from itree.data.edits import read_edits
from itree.errors import InputError, printable
from itree.metrics.recurrence import renamed

_FORMS = {"merge": '[[4, 5], ["NN-1", "NN-3"]]', "name": '{ 4 = "Noun", NN-1 = "Place" }'}


def with_edits_file(result: TreeResult, path: Path) -> TreeResult:
    given = read_edits(path, _FORMS)
    try:
        return edited(result, given.get("merge", []), given.get("name", {}))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def edited(result: TreeResult, merge: Sequence[Sequence[Any]], name: Mapping[Any, str]) -> TreeResult:
    """The first of each `merge` keeps its label. A name replaces a label."""
    groups, names = _checked(result, merge, name)
    heir = {label: label for label in result.tags} | {member: group[0] for group in groups for member in group}
    named = {heir[label]: text for label, text in names.items()} | {k: names[k] for k in names if heir[k] == k}
    new = {label: named.get(own, own) for label, own in heir.items()}
    kept = [new[label] for label in set(heir.values())]
    if twice := sorted(label for label in kept if kept.count(label) > 1):
        raise InputError(f"two classes would be called {twice[0]!r}; merge them, or choose another name")

    tags = {new[label]: result.tags[own] for label, own in heir.items()}
    labels = [label and new[label] for label in result.labels]
    run = result.run.after({"edit": {"merge": groups, "name": names}})
    result = replace(result, run=run, labels=labels, tags=tags, halves=_merged_witnesses(result, groups))
    return result.with_scores()


def _checked(result: TreeResult, merge: Any, name: Any) -> tuple[list[list[str]], dict[str, str]]:
    lists = list | tuple
    if not isinstance(merge, lists) or not all(isinstance(each, lists) and len(each) > 1 for each in merge):
        raise InputError(f"merge is not well formed; write it as in merge = {_FORMS['merge']}")
    if not isinstance(name, Mapping):
        raise InputError(f"name is not well formed; write it as in name = {_FORMS['name']}")
    if blank := [key for key, text in name.items() if not (isinstance(text, str) and text.strip())]:
        raise InputError(f"the name of class {blank[0]} is empty or no text; write it as in name = {_FORMS['name']}")
    groups = [list(map(str, group)) for group in merge]
    names = {str(key): printable(tag_name(" ".join(text.split()))) for key, text in name.items()}
    merged = [label for group in groups for label in group]
    if unknown := [label for label in (*merged, *names) if label not in result.tags]:
        raise InputError(f"no class has the label {unknown[0]!r}; use those that the run's page and classes.csv show")
    if twice := [label for label in merged if merged.count(label) > 1]:
        raise InputError(f"class {twice[0]} is merged twice; put all that belong together in one list")
    for group in groups if result.settings["split_tags"] else ():
        if len({result.tags[label] for label in group}) > 1:
            raise InputError(f"{' and '.join(group)} are subclasses of different tags; change the treebank's tags")
    return groups, names


def _merged_witnesses(result: TreeResult, groups: list[list[str]]) -> np.ndarray | None:
    """With the same merges, so that support still tells whether another seed would give the class."""
    if result.witnesses is None:
        return None
    labels, classes = result.numbered
    group_of = np.array([next((at for at, group in enumerate(groups) if label in group), -1) for label in labels])
    halves = result.witnesses.reshape(-1, len(classes)).astype(np.int64)
    for half in halves:
        group = group_of[renamed(half, classes, one_to_one=False)]
        half[:] = np.unique(np.where(group < 0, half, -1 - group), return_inverse=True)[1]
    return halves.reshape(result.witnesses.shape).astype(result.witnesses.dtype)
