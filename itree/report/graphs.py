"""A forest for Gephi and Graphviz."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from itree.data.writing import writing
from itree.errors import printable
from itree.topics.forest.topic_forest import TopicForest


def _label(forest: TopicForest, topic: int) -> str:
    return printable(forest.label(topic))


def _edges(forest: TopicForest) -> list[tuple[int, int]]:
    return [
        (forest.ids[parent], own) for own, parent in zip(forest.ids, forest.parents, strict=True) if parent is not None
    ]


def write_graphml(forest: TopicForest, path: Path) -> None:
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for name, kind in (("label", "string"), ("weight", "double"), ("level", "long")):
        SubElement(root, "key", {"id": name, "for": "node", "attr.name": name, "attr.type": kind})
    graph = SubElement(root, "graph", edgedefault="directed")
    for topic, level in enumerate(forest.levels()):
        node = SubElement(graph, "node", id=str(forest.ids[topic]))
        for name, value in (("label", _label(forest, topic)), ("weight", forest.weights[topic]), ("level", level)):
            SubElement(node, "data", key=name).text = str(value)
    for parent, topic in _edges(forest):
        SubElement(graph, "edge", source=str(parent), target=str(topic))
    with writing(path, "wb") as file:
        ElementTree(root).write(file, "utf-8", xml_declaration=True)


def write_dot(forest: TopicForest, path: Path) -> None:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    lines = ["digraph forest {", "rankdir=LR", "node [shape=box, style=rounded]"]
    lines += [
        f'{forest.ids[topic]} [label="{_label(forest, topic).translate(escapes)}"]' for topic in range(len(forest))
    ]
    lines += [f"{parent} -> {topic}" for parent, topic in _edges(forest)]
    with writing(path) as file:
        file.write("\n  ".join(lines) + "\n}\n")
