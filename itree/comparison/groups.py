"""Groups runs that differ only in seed, and decides which differences are more than their spread."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from itree.comparison.entries import Entry
from itree.report.glossary import LOWER, term


def group_runs(
    entries: list[Entry], scores: dict[str, dict[str, Any]], pairs: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """A group has its first run's name. Its `stability` is the share matched between two of its seeds."""
    members, seed = defaultdict(list), {entry.name: entry.seed for entry in entries}
    for entry in entries:
        first = next(other for other in entries if other.recipe == entry.recipe)
        members[first.name].append(entry)
    groups = []
    for name, own in members.items():
        first, runs = own[0], [entry.name for entry in own]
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
            {
                "name": name,
                "engine": first.engine,
                "model": first.model,
                "runs": runs,
                "seeds": len(set(map(seed.get, runs))),
                "scores": spread,
                "trained_on": list(first.trained_on),
                "given": list(first.given),
            }
        )
    return groups


def find_wins(groups: list[dict[str, Any]], names: list[str]) -> dict[str, str]:
    """The group that leads each other one by more than the range of either. A single seed has no known spread."""

    def leads(first: dict[str, Any], second: dict[str, Any], name: str) -> bool:
        a, b = first["scores"][name], second["scores"][name]
        lead = (a["mean"] - b["mean"]) * (-1 if term(name).better == LOWER else 1)
        return min(first["seeds"], second["seeds"]) > 1 and lead > max(a["high"] - a["low"], b["high"] - b["low"])

    wins: dict[str, str] = {}
    for name in names:
        rivals = [group for group in groups if name in group["scores"] and name not in group["given"]]
        if len(rivals) > 1 and term(name).better and not name.endswith(("many_to_one", "stability")):
            for group in rivals:
                if all(leads(group, other, name) for other in rivals if other is not group):
                    wins[name] = group["name"]
    return wins
