"""A user's categories as seeds, and their names in a forest."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.codebook import Category
from itree.data.corpus import Corpus
from itree.data.embeddings import Embedder
from itree.data.stop_words import stop_words_of
from itree.data.text import count_words
from itree.data.tokenizer import Tokenizer, Vocabulary
from itree.errors import InputError
from itree.topics.engine import NO_NODE, Found, Seeds
from itree.topics.forest.topic_forest import TopicForest, arrange, walk


def seed_entries(codebook: list[Category], tokenizer: Tokenizer) -> dict[str, str]:
    """Each seed word as the vocabulary would have it."""
    return {word: tokenizer.entry(word) for each in codebook for word in each.words}


def _known_seeds(codebook: list[Category], vocabulary: Vocabulary) -> dict[str, int]:
    """Their columns. A vocabulary that the user gave may have capitals."""
    column = {word.casefold(): at for at, word in enumerate(vocabulary)} | {
        word: at for at, word in enumerate(vocabulary)
    }
    entries = seed_entries(codebook, vocabulary.tokenizer)
    found = {word: column.get(entry, column.get(word.casefold())) for word, entry in entries.items()}
    return {word: at for word, at in found.items() if at is not None}


def check_seed_words(codebook: list[Category], tokenizer: Tokenizer, kept: Iterable[str]) -> None:
    """In lower case, "WHO" and "US" are function words, and would gather unrelated documents. "nothing" is meant."""
    stops = stop_words_of(tokenizer.languages) - set(map(tokenizer.fold, kept))
    for word, entry in seed_entries(codebook, tokenizer).items():
        if entry in stops and word.isupper():
            raise InputError(
                f"the seed word {word!r} is counted as the stop word {entry!r}; spell it out, or take it out"
            )


def seeds_of(codebook: list[Category], vocabulary: Vocabulary, embed: Embedder | None) -> Seeds:
    column = _known_seeds(codebook, vocabulary)
    words = sparse.lil_array((len(codebook), len(vocabulary)), dtype=np.float32)
    for at, each in enumerate(codebook):
        for word in column.keys() & set(each.words):
            words[at, column[word]] = 1
    texts = [text for each in codebook for text in each.examples] or [""]
    examples = Corpus([""] * len(texts), texts)
    categories = np.repeat(np.arange(len(codebook)), [len(each.examples) for each in codebook])
    counts, embeddings = count_words(examples, vocabulary), embed(examples) if embed else None
    is_usable: Any = counts.sum(1) > 0 if embeddings is None else embeddings.any(1)
    rows, parents = np.flatnonzero(is_usable[: len(categories)]), [each.parent for each in codebook]
    return Seeds(
        parents, words.tocsr(), counts[rows], None if embeddings is None else embeddings[rows], categories[rows]
    )


def named(found: Found, codebook: list[Category], seeds: Seeds) -> Found:
    """Each category as a topic with its name, under its parent. One that the engine has no node for gets no weight."""
    old = found.forest
    assert found.categories is not None
    parents, rows = _with_categories(old.parents, found.categories, seeds.parents)
    weights, added = np.pad(old.weights, (0, len(parents) - len(old))), slice(len(old), None)
    topic_word = np.pad(old.topic_word.astype(float), [(0, len(parents) - len(old)), (0, 0)])
    for category, row in enumerate(rows):
        if row >= len(old):
            examples = seeds.example_counts[np.flatnonzero(seeds.example_categories == category)]
            topic_word[row] = examples.sum(0) + seeds.words[[category]].sum(0) + 1e-6
    lineage = TopicForest(_scaled(topic_word), old.vocabulary, parents).lineage()
    below = (lineage.T * weights)[added, : len(old)]
    topic_word[added] = 1e-12 * topic_word[added] + below @ old.with_inherited_words()

    is_shown = np.pad(old.lineage().sum(0) == 1, (0, len(parents) - len(old)))
    for row in reversed(list(walk(parents))):  # a parent may have lost its children to the categories
        branches = sum(lineage[is_shown, child].any() for child, parent in enumerate(parents) if parent == row)
        is_shown[row] |= row in rows or branches > 1
    order, above = arrange(parents, weights, np.flatnonzero(is_shown))
    forest = TopicForest(
        _scaled(topic_word)[order].astype(old.topic_word.dtype),
        old.vocabulary,
        above,
        weights=weights[order],
        background=old.background,
        inherited=old.inherited,
    )
    names = {row: each.name for row, each in zip(rows, codebook, strict=True)}
    forest.names = [names.get(row) for row in order.tolist()]
    nodes = np.pad(found.nodes, (0, len(parents) - len(old)), constant_values=NO_NODE)
    return found._replace(forest=forest, nodes=nodes[order], categories=None)


def _with_categories(
    parents: list[int | None], categories: np.ndarray, above: list[int | None]
) -> tuple[list[int | None], list[int]]:
    """The parents, with new rows at the end, and each category's row: its one subtree, or a parent of its several."""
    old, parents, categories, rows = parents, list(parents), categories.copy(), dict[int, int]()
    for row in reversed(list(walk(old))):
        if len(below := {categories[child] for child, parent in enumerate(old) if parent == row}) == 1:
            categories[row] = below.pop()
    for category in reversed(list(walk(above))):
        own = np.flatnonzero(categories == category).tolist()
        tops = [row for row in own if old[row] not in own]
        children = [rows[each] for each, parent in enumerate(above) if parent == category]
        rows[category] = tops[0] if len(tops) == 1 and not children else len(parents)
        if rows[category] == len(parents):
            parents.append(None)
        for row in tops + children:
            parents[row] = rows[category]
        parents[rows[category]] = None
    return parents, [rows[category] for category in range(len(above))]


def _scaled(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(1, keepdims=True)


def codebook_warnings(codebook: list[Category], forest: TopicForest, documents: np.ndarray) -> list[str]:
    """`documents` counts those of each topic."""
    known = _known_seeds(codebook, forest.vocabulary)
    unseen = list(dict.fromkeys(word for each in codebook for word in each.words if word not in known))
    empty = [name for name, count in zip(forest.names, documents, strict=True) if name and not count]
    found = {"These seed words never occur": unseen, "No document belongs to these categories": empty}
    warnings = [f"{what}: {', '.join(names)}." for what, names in found.items() if names]
    if any(" " in word for word in unseen):
        warnings[0] += " Write out each form, with commas between."
    return warnings
