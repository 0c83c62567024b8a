"""A forest for Gephi and Graphviz."""

from pathlib import Path

from itree.data.writing import writing
from itree.errors import printable
from itree.topics.forest import TopicForest


def _label(forest: TopicForest, topic: int) -> str:
    return printable(forest.label(topic))


def _edges(forest: TopicForest) -> list[tuple[int, int]]:
    return [
        (forest.ids[parent], own) for own, parent in zip(forest.ids, forest.parents, strict=True) if parent is not None
    ]


def write_graphml(forest: TopicForest, path: Path) -> None:
    import networkx  # every report imports this module

    graph = networkx.DiGraph()
    for topic, level in enumerate(forest.levels()):
        graph.add_node(forest.ids[topic], label=_label(forest, topic), weight=float(forest.weights[topic]), level=level)
    graph.add_edges_from(_edges(forest))
    with writing(path, "wb") as file:
        networkx.write_graphml(graph, file)


def write_dot(forest: TopicForest, path: Path) -> None:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    lines = ["digraph forest {", "rankdir=LR", "node [shape=box, style=rounded]"]
    lines += [
        f'{forest.ids[topic]} [label="{_label(forest, topic).translate(escapes)}"]' for topic in range(len(forest))
    ]
    lines += [f"{parent} -> {topic}" for parent, topic in _edges(forest)]
    with writing(path) as file:
        file.write("\n  ".join(lines) + "\n}\n")
