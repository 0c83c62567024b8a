"""Users' words in everything that is drawn or exported."""

import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import networkx
import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure

from helpers import NASTY, refusal, succeed
from itree import TopicForest, read_report
from itree.commands import main as itree
from itree.topics.documents.findings import Findings
from itree.topics.documents.weights import WeightBlock, path_columns
from itree_samplers import HLDA


def test_exports_keep_words_as_text(topic_run, tmp_path):
    before = (topic_run / "report.html").read_text()
    (topic_run / "report.html").unlink()
    assert "add --export" in refusal(itree, "report", topic_run, "--figure-format=pdf")
    succeed(itree, "report", topic_run, "--export", tmp_path)
    assert (topic_run / "report.html").read_text() == before
    forest, graph = TopicForest.load(topic_run), networkx.read_graphml(tmp_path / "forest.graphml")
    labels = [forest.label(topic) for topic in range(len(forest))]
    assert [label for _, label in graph.nodes("label")] == labels
    assert {int(child): int(parent) for parent, child in graph.edges} == dict(list(enumerate(forest.parents))[1:])
    drawn = " ".join(ElementTree.parse(tmp_path / "forest.svg").getroot().itertext())
    assert all(word in drawn for word in NASTY)
    assert "'=1+1" in pandas.read_csv(topic_run / "doc_paths.csv")["doc"].tolist()
    if shutil.which("dot"):
        svg = subprocess.check_output(["dot", "-Tsvg", tmp_path / "forest.dot"], stderr=subprocess.DEVNULL)
        assert set(labels) <= set(ElementTree.fromstring(svg).itertext())


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently")
def test_figures_tables_and_notebooks(topic_run, tmp_path):
    model = HLDA.load(topic_run)
    assert all(isinstance(figure, Figure) for figure in model.report().figures().values())
    documents = model.report().tables()["documents"]
    assert (len(documents), documents["empty"].sum(), documents["topic"].isna().sum()) == (61, 1, 1)
    assert "&lt;h1&gt;A forest" in model._repr_mimebundle_()["text/html"]
    assert "HLDA" in HLDA()._repr_mimebundle_()["text/plain"]
    model.report().export(tmp_path, "pdf")
    assert (tmp_path / "affinity.pdf").read_bytes().startswith(b"%PDF")


def test_main_paths_and_flags(topic_run):
    rows = np.full((4, 40), 0.001)
    rows[[0, 1], :10], rows[2, 10:20], rows[3, 30] = 0.1, 0.1, 1
    forest = TopicForest(rows / rows.sum(1, keepdims=True), [f"w{n}" for n in range(40)], [None, 0, 1, None])
    weights = np.array([[0.2, 0.1, 0.3, 0.4], [0.5, 0.2, 0.2, 0.1], [0.1, 0.1, 0.1, 0.7]])
    paths = path_columns(forest, WeightBlock(list("abc"), np.zeros(3, bool), weights))
    assert (paths["path"], paths["weight"].to_pylist()) == (["0 > 1 > 2", "0", "3"], [0.6, 0.5, 0.7])
    report = read_report(topic_run)
    results = replace(report.result, forest=forest, findings=Findings([{}] * 4, [], []))
    topics = replace(report, result=results)._topics
    assert [topic["collapsed"] for topic in topics] == [False, False, False, True]
    assert (topics[0]["duplicates"][0], topics[2]["duplicates"]) == (1, [])
    assert set(topics[2]["distinctive"]) == {f"w{n}" for n in range(10, 20)}
