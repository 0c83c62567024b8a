"""Writes treebank.conllu: English sentences from a small grammar, with UD trees and tags.

Run it from this folder: `python grammar.py > treebank.conllu`.
"""

import random
from dataclasses import dataclass, field

SENTENCES = 500
rng = random.Random(0)

PEOPLE = "farmer teacher sailor doctor baker student painter neighbour driver gardener".split()
THINGS = "letter basket boat lamp map ticket ladder book parcel clock key blanket".split()
PLACES = "garden market harbour kitchen station village library bridge".split()
NAMES = "London Paris Lisbon Cairo Oslo Lima".split()
ADJECTIVES = {
    "person": "young old tired kind clever quiet".split(),
    "thing": "old small heavy new red wooden".split(),
    "place": "old small quiet busy empty".split(),
}
NOUNS = {"person": PEOPLE, "thing": THINGS, "place": PLACES}
TRANSITIVE = [
    pair.split("/")
    for pair in "find/found carry/carried buy/bought sell/sold lose/lost bring/brought hide/hid take/took".split()
]
INTRANSITIVE = [
    pair.split("/") for pair in "wait/waited sleep/slept work/worked arrive/arrived sing/sang stay/stayed".split()
]


@dataclass
class Phrase:
    word: str
    upos: str
    xpos: str
    relation: str
    left: list["Phrase"] = field(default_factory=list)
    right: list["Phrase"] = field(default_factory=list)

    def words(self, head=None):
        for child in self.left:
            yield from child.words(self)
        yield self, head
        for child in self.right:
            yield from child.words(self)


def pick(options):
    """Earlier options are commoner, as words are."""
    options = options.split() if isinstance(options, str) else options
    return rng.choices(options, [1 / (rank + 2) for rank in range(len(options))])[0]


def chance(probability):
    return rng.random() < probability


def noun_phrase(kind, relation):
    plural = kind != "place" and chance(0.3)
    noun = Phrase(pick(NOUNS[kind]) + "s" * plural, "NOUN", "NNS" if plural else "NN", relation)
    if plural:
        number = Phrase(pick("two three four six ten"), "NUM", "CD", "nummod")
        noun.left.append(number if chance(0.6) else Phrase("the", "DET", "DT", "det"))
    else:
        noun.left.append(Phrase(pick("the a this every that"), "DET", "DT", "det"))
    if chance(0.4):
        noun.left.append(Phrase(pick(ADJECTIVES[kind]), "ADJ", "JJ", "amod"))
        if noun.left[0].word == "a" and noun.left[1].word[0] in "aeiou":
            noun.left[0].word = "an"
    if kind != "place" and chance(0.12):
        noun.right.append(place_phrase("from", "nmod"))
    return noun


def place_phrase(prepositions, relation):
    place = Phrase(pick(NAMES), "PROPN", "NNP", relation) if chance(0.3) else noun_phrase("place", relation)
    place.left.insert(0, Phrase(pick(prepositions), "ADP", "IN", "case"))
    return place


def clause(relation):
    transitive, modal = chance(0.65), chance(0.3)
    forms = pick(TRANSITIVE if transitive else INTRANSITIVE)
    verb = Phrase(forms[0 if modal else 1], "VERB", "VB" if modal else "VBD", relation)
    pronoun = Phrase(pick("she he we they you"), "PRON", "PRP", "nsubj")
    verb.left.append(pronoun if chance(0.35) else noun_phrase("person", "nsubj"))
    if modal:
        verb.left.append(Phrase(pick("will can must should might"), "AUX", "MD", "aux"))
    if chance(0.2):
        verb.left.append(Phrase(pick("never often always seldom finally"), "ADV", "RB", "advmod"))
    if transitive:
        verb.right.append(noun_phrase("thing", "obj"))
    if chance(0.3 if transitive else 0.85):
        verb.right.append(place_phrase("in near outside", "obl"))
    return verb


def sentence():
    root = clause("root")
    if chance(0.2):
        second = clause("conj")
        second.left.insert(0, Phrase(pick("and but"), "CCONJ", "CC", "cc"))
        root.right.append(second)
    root.right.append(Phrase(".", "PUNCT", ".", "punct"))
    return list(root.words())


for number in range(1, SENTENCES + 1):
    words = sentence()
    position = {id(word): index for index, (word, _) in enumerate(words, 1)}
    print(f"# sent_id = {number}\n# text = {' '.join(word.word for word, _ in words)}")
    for index, (word, head) in enumerate(words, 1):
        cells = [index, word.word, "_", word.upos, word.xpos, "_", position.get(id(head), 0), word.relation, "_", "_"]
        print(*cells, sep="\t")
    print()
