"""Each score's and figure's plain name, its meaning and its better direction: the same on every page."""

import re
from typing import NamedTuple

HIGHER, LOWER = "higher", "lower"


class Term(NamedTuple):
    name: str
    meaning: str
    better: str | None = None


_TERMS = {
    "perplexity": Term("Perplexity", "How surprising half of a document is, given the other half.", LOWER),
    "purity": Term("Label purity", "The share of documents with their main topic's commonest label.", HIGHER),
    "nmi": Term("Label agreement (NMI)", "How much main topics and labels tell of each other, from 0 to 1.", HIGHER),
    "gold_tree": Term("Label tree agreement", "Whether documents with related labels get related topics.", HIGHER),
    "stability": Term("Stability", "The share of topics or classes that two seeds have in common.", HIGHER),
    "npmi": Term("Coherence (NPMI)", "How often a topic's top words share a document, from −1 to 1.", HIGHER),
    "tu": Term("Uniqueness (TU)", "The share of all topics' top words that are distinct.", HIGHER),
    "clnpmi": Term("Parent–child coherence", "How often a parent's and its child's words share a document.", HIGHER),
    "child_more_specific": Term(
        "Narrower children", "The share of children that are narrower than their parent.", HIGHER
    ),
    "clones": Term("Clones", "The share of children that repeat their parent's top words.", LOWER),
    "weak_edges": Term("Weak edges", "The share of children whose words hardly occur with their parent's.", LOWER),
    "topics": Term("Topics", "How many there are."),
    "leaves": Term("Leaves", "The topics that have no subtopics."),
    "roots": Term("Roots", "The topics at the top."),
    "trees": Term("Trees", "The topics at the top that have subtopics."),
    "depth": Term("Levels", "The longest path from the top."),
    "with_parent": Term("Topics with a parent", "Their share of all topics."),
    "affinity_child": Term("Likeness to children", "The mean cosine between a parent's words and its children's."),
    "affinity_non_child": Term("Likeness to others", "The same, with the other topics on its children's level."),
    "top_word_mass": Term("Top words' share", "The probability of a typical topic's top 15 words."),
    "largest_share": Term("Largest topic", "The share of all words that it explains."),
    "specialisation": Term(
        "Specialisation", "How far topics are from the corpus's word frequencies. It should rise with the level."
    ),
    "support": Term("Mean support", "The share of its own draws or chains in which a topic recurs."),
    "edge_support": Term("Mean edge support", "The same, under the same parent."),
    "doubt": Term("Doubt about weights", "A weight w has the posterior variance w(1 − w) times this."),
    "seconds": Term("Training time", "Seconds, for all chains.", LOWER),
    "peak_megabytes": Term("Peak memory", "Megabytes.", LOWER),
    "classes": Term("Classes", "How many there are."),
    "log_probability": Term(
        "Held-out log probability", "Of new sentences, in nats a word. It needs no gold tags.", HIGHER
    ),
    "many_to_one": Term(
        "Many-to-one", "Accuracy if each class takes its commonest gold tag. It rises with the count.", HIGHER
    ),
    "one_to_one": Term("One-to-one", "Accuracy if each gold tag is given to one class.", HIGHER),
    "v_measure": Term("V-measure", "How much two labellings tell of each other, from 0 to 100.", HIGHER),
    "matched": Term("Matched", "The share of both runs' topics or classes that pair off.", HIGHER),
    "similarity": Term("Similarity of matches", "The mean over those pairs, from 0.5 to 1.", HIGHER),
    "shared_ancestry": Term(
        "Shared ancestry", "Of the ancestor relations between matches, the share that both have.", HIGHER
    ),
    "leaf_agreement": Term("Leaves agree", "The adjusted mutual information of documents' main topics.", HIGHER),
    "root_agreement": Term("Roots agree", "The same, of their roots.", HIGHER),
    "r_hat": Term(
        "R-hat", "How far chains differ. Over 1.05, no one chain stands for the posterior, which is usual.", LOWER
    ),
    "ess": Term("Effective samples", "How many independent draws the late sweeps are worth.", HIGHER),
    # Traces
    "log_joint": Term("Log joint", "The log probability of the data and the sample. It should level off.", HIGHER),
    "loss": Term("Loss", "What training lowers. It should level off.", LOWER),
    "reconstruction": Term("Reconstruction loss", "How badly the topics explain the words.", LOWER),
    "places": Term("Loss on places", "How badly the leaves explain where the documents lie.", LOWER),
    "tree": Term("Loss on the tree", "What the leaves' vectors and their edges cost.", LOWER),
    "spread": Term("Spread", "How far the leaves lie from each other."),
    "kl": Term("KL divergence", "How far documents' weights are from their prior."),
    "h": Term("Cycles", "How far the edges are from forming a forest.", LOWER),
    "large_topics": Term("Large topics", "Those that are large enough to be shown."),
    "alpha": Term("Concentration α", "How closely each document or context follows the whole corpus."),
    "gamma": Term("Concentration γ", "How readily new topics or classes open."),
    "zeta": Term("Concentration ζ", "How readily a head takes a new list of children."),
    # Figures
    "affinity": Term("Likeness to a parent", "A parent should be more like its children than like other topics."),
    "adjacency": Term("Edges", "Each row marks a topic's parent. A mark on the diagonal is a root."),
    "classes_by": Term(
        "Classes against gold tags",
        "Each column shows how one of the 70 largest classes divides among the tags.",
    ),
    "subjects": Term("Subjects over time", "The largest trees' shares by period, with any 95% intervals."),
    "rising": Term(
        "Rising most",
        "The topics, each with its subtopics, whose straight-line trend rises most from the first period to the last. "
        "Its 95% intervals hold for all topics at once.",
    ),
    "falling": Term("Falling most", "Likewise, downward."),
}


def term(key: str) -> Term:
    """A key may also name a trace, a tag column or a level."""
    if key in _TERMS:
        return _TERMS[key]
    found = re.fullmatch(r"trace_(.*)|([ux]pos)_(.*)|(specialisation|classes_by)_(.*)", key)
    if found is None:
        return Term(key.replace("_", " ").capitalize(), "")
    known, detail = term(found[1] or found[3] or found[4]), found[2] or found[5]
    if detail:
        return known._replace(name=f"{known.name}, {f'level {detail}' if detail.isdecimal() else detail.upper()}")
    return known


def in_order(keys: list[str]) -> list[str]:
    """As above: the scores that judge a result first, and then those that describe it."""
    names = [each.name for each in _TERMS.values()]
    return sorted(
        keys,
        key=lambda key: (next((at for at, name in enumerate(names) if term(key).name.split(",")[0] == name), 99), key),
    )
