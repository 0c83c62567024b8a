"""How a class is named: its rank by size, from 1, after its tag or its seeds' name, as in `NN-3`."""


def tag_name(tag: str) -> str:
    """The tag as a label spells it. A bar would end the MISC item that holds the label."""
    return tag.replace("|", "¦")


def class_label(tag: str, rank: int) -> str:
    return f"{tag_name(tag)}-{rank}" if tag else str(rank)


def label_tag(label: str) -> str:
    return label.rpartition("-")[0]
