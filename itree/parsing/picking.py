"""Chooses the parsed sentences that are most worth correcting."""

import heapq
from collections import Counter
from collections.abc import Container

import numpy as np

from itree.data.treebank import Sentence, Treebank

_OVERHEAD = 2  # words that opening a sentence costs
_REPEAT = 0.7  # what a word is still worth, each time that it was picked


def picked(parsed: Treebank, count: int, known: Container[tuple[str, ...]]) -> list[Sentence]:
    """The best first. A sentence is worth its words' expected errors, for each word that the annotator reads.

    A word counts less once it has been picked. Copies and `known` sentences are left out.
    """
    doubt = np.sum([[1 - float(p or 1) for p in parsed.misc(key)] for key in ("HeadProb", "TagProb")], axis=0)
    forms = [word.lower() for word in parsed.words]
    taken = Counter[str]()
    sentences = list(
        {words: each for each in reversed(parsed.sentences) if (words := parsed.words_of(each)) not in known}.values()
    )

    def worth(sentence: Sentence) -> float:
        words = range(sentence.start, sentence.stop)
        return sum(doubt[at] * _REPEAT ** taken[forms[at]] for at in words) / (len(sentence) + _OVERHEAD)

    # A sentence's worth only falls, so it need be judged again only when it comes to the top.
    waiting, chosen = [(-worth(each), each.start, each) for each in sentences], list[Sentence]()
    heapq.heapify(waiting)
    while waiting and len(chosen) < count:
        before, start, sentence = heapq.heappop(waiting)
        if (now := -worth(sentence)) > before:
            heapq.heappush(waiting, (now, start, sentence))
        else:
            chosen.append(sentence)
            taken.update(forms[sentence.start : sentence.stop])
    return chosen
