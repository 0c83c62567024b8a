"""What a release promises: its public surface stays, and its runs open."""

import csv
import inspect
import json
import shutil
from pathlib import Path

import click
import numpy as np
import pytest

import itree
import itree_samplers
import nfntm
from helpers import COMMANDS, DEMO_DOCUMENTS, ROOT, succeed

HERE = Path(__file__).parent
MODELS = {"tree": itree_samplers.InfiniteTree, "nested": itree_samplers.NestedHDP, "hlda": itree_samplers.HLDA}


def parameters(name, function):
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name not in ("self", "cls"):
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"{name}({'' if each.kind is each.KEYWORD_ONLY else f'{place}: '}{each.name}{default})"


def python_surface():
    for package in (itree, itree_samplers, nfntm):
        for name in package.__all__:
            value, name = getattr(package, name), f"{package.__name__}.{name}"
            yield from [name] if value in (itree.InputError, itree.Report, itree.Treebank) else parameters(name, value)
            for member, function in inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else ():
                if member[0] != "_" and str(getattr(function, "__module__", "")).startswith(("itree", "nfntm")):
                    yield from parameters(f"{name}.{member}", function)


def command_surface(name, command):
    for parameter in command.params:
        for flag in parameter.opts + parameter.secondary_opts:
            yield f"{name} {flag}"
            yield from (f"{name} {flag} {choice}" for choice in getattr(parameter.type, "choices", ()))
    for child_name, child in command.commands.items() if isinstance(command, click.Group) else ():
        yield from command_surface(f"{name} {child_name}", child)


def surface():
    return [*python_surface(), *(line for pair in COMMANDS.items() for line in command_surface(*pair))]


def test_the_public_surface_is_as_listed():
    """Add a line for what is new. Never remove or change one."""
    assert set(surface()) == set((HERE / "public_surface.txt").read_text().splitlines())


@pytest.mark.parametrize("stored", sorted(HERE.glob("stored_runs/*/*/")), ids=lambda path: "/".join(path.parts[-2:]))
def test_stored_runs_open_whole(stored, tmp_path):
    run = shutil.copytree(stored, tmp_path / "run")
    model = MODELS.get(stored.name.partition("-")[0], nfntm.NFNTM).load(run)
    assert model.metrics_.keys() >= json.loads((run / "metrics.json").read_text()).keys()
    succeed(COMMANDS["itree"], "report", run)
    if isinstance(model, itree_samplers.InfiniteTree):
        data = shutil.copy(run / "tagged.conllu", tmp_path)
        treebank = itree.read_treebank(data)
        assert model.labels_ == treebank.misc("Class")
        assert np.mean(np.array(model.predict(treebank)) == model.labels_) > 0.5
        assert itree.Parser(run).score(treebank)["uas"] > 50
    else:
        with (run / "doc_topics.csv").open() as file:
            weights = np.array([row[2:] for row in csv.reader(file)][1:], float)
        if "history" in json.loads((run / "run.json").read_text()):
            np.testing.assert_allclose(model.transform(ROOT / "docs/demo/new-documents.csv"), weights[120:], atol=0.01)
            assert (model.forest_.names[0], len(model.prevalence()) > 0) == ("The largest subject", True)
            with pytest.raises(itree.InputError, match="edited or updated"):
                model.fit(DEMO_DOCUMENTS, run=run, resume=True)
            return
        np.testing.assert_allclose(model.transform(data := DEMO_DOCUMENTS), weights, atol=1e-5)
    total, before = "epochs" if isinstance(model, nfntm.NFNTM) else "sweeps", len(model.trace_)
    assert len(model.set_params(**{total: before + 1}).fit(data, run=run, resume=True).trace_) == before + 1
