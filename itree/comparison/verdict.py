"""What a comparison found, in a few sentences."""

from typing import Any

from itree.numerals import number
from itree.report.glossary import LOWER, term

# The first of these that two groups can fairly be told apart by. Gold labels come first.
_YARDSTICKS = {
    "nmi": "the reference's labels",
    "upos_v_measure": "the gold UPOS tags",
    "xpos_v_measure": "the gold XPOS tags",
    "log_probability": "the held-out sentences",
    "perplexity": "the reference's words",
}
_UNRELATED = 0.1  # a label agreement under which a lead says nothing of the topics


def verdict(summary: dict[str, Any], things: str) -> list[str]:
    """`things` are topics or classes."""
    return [sentence for sentence in (_best(summary), _agreement(summary, things), _shapes(summary)) if sentence]


def _named(group: dict[str, Any]) -> str:
    return f"{group['name']} ({group['model']})"


def _best(summary: dict[str, Any]) -> str | None:
    judged = {
        key: [group for group in summary["groups"] if key in group["scores"] and key not in group["given"]]
        for key in _YARDSTICKS
    }
    if len({"a sequence" in group["model"] for group in summary["groups"]}) > 1:  # they predict different things
        del judged["log_probability"]
    key = next((key for least in (2, 1) for key, groups in judged.items() if len(groups) >= least), None)
    if key is None:
        return None
    first, *others = sorted(
        judged[key], key=lambda group: group["scores"][key]["mean"], reverse=term(key).better != LOWER
    )
    by, score = f"By {_YARDSTICKS[key]}", f"{term(key).name} {number(first['scores'][key]['mean'])}"
    if key == "nmi" and first["scores"][key]["mean"] < _UNRELATED:
        return f"No run's topics follow {_YARDSTICKS[key]}: the best has {score}."
    if not others:
        return f"{by}, {_named(first)} scores: {score}."
    if summary["wins"].get(key) == first["name"]:
        doubt = "That lead is more than the seeds differ by."
    elif min(group["seeds"] for group in judged[key]) == 1:
        doubt = "With one seed, the difference may be chance."
    else:
        doubt = "Seeds differ by as much, so the lead is not clear."
    second = f"{number(others[0]['scores'][key]['mean'])} for {_named(others[0])}"
    return f"{by}, {_named(first)} is ahead: {score}, against {second}. {doubt}"


def _agreement(summary: dict[str, Any], things: str) -> str | None:
    group_of = {run: group["name"] for group in summary["groups"] for run in group["runs"]}
    shares: dict[str, list[float]] = {"Different models": [], "Seeds of one model": []}
    for pair in summary["pairs"]:
        are_seeds = group_of[pair["first"]] == group_of[pair["second"]]
        shares["Seeds of one model" if are_seeds else "Different models"].append(pair["matched"])
    return (
        " ".join(f"{who} share {sum(own) / len(own):.0%} of their {things}." for who, own in shares.items() if own)
        or None
    )


def _shapes(summary: dict[str, Any]) -> str | None:
    """Where the first two topic models differ."""
    names = [group["name"] for group in summary["groups"][:2]]
    pair: dict[str, Any] = next((each for each in summary["pairs"] if [each["first"], each["second"]] == names), {})
    if "leaf_agreement" not in pair:
        return None
    shapes = (
        "{} has {leaves} leaves under {roots} roots, at a depth of {depth}".format(name, **summary["runs"][name])
        for name in names
    )
    return (
        f"{'; '.join(shapes)}. By their documents, the leaves agree by {pair['leaf_agreement']:.2f} "
        f"and the roots by {pair['root_agreement']:.2f}."
    )
