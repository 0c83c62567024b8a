"""Groups runs that differ only in seed, and decides which differences are more than their spread."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from itree.comparison.entries import Entry

# A score that is not here, such as the number of topics, has no better direction.
_HIGHER = ("npmi", "tu", "child_more_specific", "purity", "nmi", "gold_tree", "v_measure", "one_to_one")
_LOWER = ("perplexity", "clones", "weak_edges", "seconds", "peak_megabytes")


def group_runs(
    entries: list[Entry], scores: dict[str, dict[str, Any]], pairs: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """A group has its first run's name. Its `stability` is the share matched between two of its seeds."""
    members, seed = defaultdict(list), {entry.name: entry.seed for entry in entries}
    for entry in entries:
        first = next(other for other in entries if other.recipe == entry.recipe)
        members[first.name, first.engine].append(entry.name)
    groups = []
    for (name, engine), runs in members.items():
        values = defaultdict(list)
        for key, value in (item for run in runs for item in scores[run].items() if item[1] is not None):
            values[key].append(value)
        for pair in pairs:
            if pair["first"] in runs and pair["second"] in runs and seed[pair["first"]] != seed[pair["second"]]:
                values["stability"].append(pair["matched"])
        spread = {
            key: {"mean": own[0] if min(own) == max(own) else fmean(own), "low": min(own), "high": max(own)}
            for key, own in values.items()
        }
        groups.append(
            {"name": name, "engine": engine, "runs": runs, "seeds": len(set(map(seed.get, runs))), "scores": spread}
        )
    return groups


def find_wins(groups: list[dict[str, Any]], names: list[str]) -> dict[str, str]:
    """The group that leads each other one by more than the range of either. Two single seeds have no known spread."""

    def leads(first: dict[str, Any], second: dict[str, Any], name: str) -> bool:
        a, b = first["scores"][name], second["scores"][name]
        lead = (a["mean"] - b["mean"]) * (-1 if name in _LOWER else 1)
        return first["seeds"] + second["seeds"] > 2 and lead > max(a["high"] - a["low"], b["high"] - b["low"])

    wins: dict[str, str] = {}
    for name in names:
        rivals = [group for group in groups if name in group["scores"]]
        if len(rivals) > 1 and (name in _LOWER or name.endswith(_HIGHER)):
            for group in rivals:
                if all(leads(group, other, name) for other in rivals if other is not group):
                    wins[name] = group["name"]
    return wins
