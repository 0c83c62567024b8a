"""What a user asks to change, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from itree.errors import InputError, check_number
from itree.topics.result import TopicResult
from itree.topics.steering.splitting import MOST_CHILDREN

ROOT, AUTO, MODEL = "root", "auto", "model"
FORMS = {
    "merge": "[[4, 5]]",
    "drop": "[9]",
    "name": '{ 4 = "Rugby" }',
    "move": '{ 12 = 3, 7 = "root" }',
    "split": '{ 4 = 3, 9 = "auto" }',
    "group": "{ Defence = [3, 25] }",
    "code": "{ r17 = [4, 9], r18 = [] }",
    "levels": "2",
    "leaves": "30",
    "drafted_by": '"MODEL"',
}


@dataclass(frozen=True)
class Edits:
    """By row of the forest that they apply to."""

    merge: list[list[int]]
    drop: set[int] = field(default_factory=set)
    name: dict[int, str] = field(default_factory=dict)
    move: dict[int, int | None] = field(default_factory=dict)
    split: dict[int, int | None] = field(default_factory=dict)
    levels: int | None = None
    leaves: int | None = None
    drafted_by: str | None = None  # the model that wrote the names
    group: dict[str, list[int]] = field(default_factory=dict)  # new parents, whose rows follow the forest's
    code: Mapping[int, list[int] | None] = field(default_factory=dict)  # by a document's row; None undoes a decision

    @classmethod
    def checked(cls, result: TopicResult, given: Mapping[str, Any]) -> "Edits":
        """From what a user gave, by id."""
        forest, merge, drop = result.forest, given.get("merge", []), given.get("drop", [])
        tables: list[Any] = [
            {} if given.get(kind) is None else given[kind] for kind in ("name", "move", "split", "group", "code")
        ]
        name, move, split, group, code = tables
        row_of = {str(key): row for row, key in enumerate(forest.ids)}

        def row(key: object) -> int:
            if not isinstance(key, Integral | str) or str(key) not in row_of:
                raise InputError(f"no topic has the id {key!r}; use the ids that the run's page and forest.json show")
            return row_of[str(key)]

        def require(holds: bool, kind: str) -> None:
            if not holds:
                raise InputError(f"{kind} is not well formed; write it as in {kind} = {FORMS[kind]}")

        lists = list | tuple | set | np.ndarray
        require(
            isinstance(merge, lists) and all(isinstance(each, list | tuple) and len(each) > 1 for each in merge),
            "merge",
        )
        require(isinstance(drop, lists), "drop")
        require(isinstance(name, Mapping) and all(isinstance(each, str) for each in name.values()), "name")
        require(isinstance(move, Mapping), "move")
        require(isinstance(split, Mapping), "split")
        require(
            isinstance(group, Mapping)
            and all(str(key).strip() and isinstance(each, lists) and len(each) for key, each in group.items()),
            "group",
        )
        require(isinstance(code, Mapping), "code")
        require(isinstance(given.get("drafted_by"), str | None), "drafted_by")
        for key, count in split.items():
            check_number(f"the split of topic {key}", None if count == AUTO else count, 2, MOST_CHILDREN, whole=True)
        for kind in ("levels", "leaves"):
            check_number(kind, given.get(kind), 1, whole=True)
        parents = {" ".join(str(key).split()): list(map(row, topics)) for key, topics in group.items()}
        names = [
            *(name.get(key, name.get(str(key), own)) for key, own in zip(forest.ids, forest.names, strict=True)),
            *parents,
        ]

        def codes(given: Any) -> list[int] | None:
            if isinstance(given, str) and given == MODEL:
                return None
            keys = given if isinstance(given, lists) else [given]
            return sorted({names.index(key) if key and names.count(key) == 1 else row(key) for key in keys})

        edits = cls(
            [list(map(row, topics)) for topics in merge],
            set(map(row, drop)),
            {row(key): " ".join(text.split()) for key, text in name.items()},
            {row(key): None if parent in (ROOT, None) else row(parent) for key, parent in move.items()},
            {row(key): None if count in (AUTO, None) else int(count) for key, count in split.items()},
            int(given["levels"]) if given.get("levels") else None,
            int(given["leaves"]) if given.get("leaves") else None,
            given.get("drafted_by"),
            parents,
            dict(zip(document_rows(result, list(map(str, code))), map(codes, code.values()), strict=True)),
        )
        merged = [topic for group in edits.merge for topic in group]
        moved = [*edits.move, *(topic for topics in parents.values() for topic in topics)]
        if twice := [topic for topic in moved if moved.count(topic) > 1]:
            raise InputError(f"topic {forest.ids[twice[0]]} is given two parents; keep one")
        coded = [topic for topics in edits.code.values() for topic in topics or ()]
        others = {*merged, *edits.name, *moved, *edits.move.values(), *edits.split, *coded}
        if twice := [t for t in merged if merged.count(t) > 1] + [t for t in edits.drop if t in others]:
            raise InputError(f"topic {forest.ids[twice[0]]} is merged twice, or dropped and also used; keep one edit")
        if len(edits.drop) == len(forest):
            raise InputError("that would drop every topic; keep one")
        return edits

    def record(self, result: TopicResult) -> dict[str, Any]:
        """As the user would write them. The result has the new parents."""
        ids = result.forest.ids
        documents = [key for block in result.model_weights for key in block.document_ids] if self.code else []
        record = {
            "merge": [[ids[topic] for topic in group] for group in self.merge],
            "drop": sorted(ids[topic] for topic in self.drop),
            "name": {str(ids[topic]): name for topic, name in self.name.items()},
            "move": {str(ids[topic]): ROOT if parent is None else ids[parent] for topic, parent in self.move.items()},
            "split": {str(ids[topic]): count or AUTO for topic, count in self.split.items()},
        }
        others = {
            "levels": self.levels,
            "leaves": self.leaves,
            "drafted_by": self.drafted_by,
            "group": {name: [ids[topic] for topic in topics] for name, topics in self.group.items()},
            "code": {
                documents[row]: MODEL if own is None else [ids[topic] for topic in own]
                for row, own in self.code.items()
            },
        }
        return record | {kind: value for kind, value in others.items() if value}


def document_rows(result: TopicResult, ids: Sequence[str], places: Sequence[str] = ()) -> list[int]:
    """A refusal starts with the id's place, if those are given."""
    rows: dict[str, list[int]] = {key.strip(): [] for key in ids}
    every = (key for block in (result.model_weights if ids else ()) for key in block.document_ids)
    for row, key in enumerate(map(str.strip, every)):
        rows.get(key, []).append(row)
    for key, place in zip_longest(ids, places, fillvalue=""):
        if len(rows[key.strip()]) != 1:
            raise InputError(f"{place}{key!r} is not the id of one document; use one that doc_paths.csv has once")
    return [rows[key.strip()][0] for key in ids]
