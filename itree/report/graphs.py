"""A forest for Gephi and Graphviz."""

from pathlib import Path

import networkx

from itree.data.files import replace_atomically
from itree.report.figures import printable
from itree.topics.forest import TopicForest

_LABEL_WORDS = 5


def _label(forest: TopicForest, topic: int) -> str:
    return printable(" ".join(forest.top_words(topic, _LABEL_WORDS)))


def write_graphml(forest: TopicForest, path: Path) -> None:
    graph = networkx.DiGraph()
    for topic, level in enumerate(forest.levels()):
        graph.add_node(topic, label=_label(forest, topic), weight=float(forest.weights[topic]), level=level)
    graph.add_edges_from((parent, topic) for topic, parent in enumerate(forest.parents) if parent is not None)
    with replace_atomically(path, "wb") as file:
        networkx.write_graphml(graph, file)


def write_dot(forest: TopicForest, path: Path) -> None:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    lines = ["digraph forest {", "rankdir=LR", "node [shape=box, style=rounded]"]
    lines += [f'{topic} [label="{_label(forest, topic).translate(escapes)}"]' for topic in range(len(forest))]
    lines += [f"{parent} -> {topic}" for topic, parent in enumerate(forest.parents) if parent is not None]
    with replace_atomically(path) as file:
        file.write("\n  ".join(lines) + "\n}\n")
