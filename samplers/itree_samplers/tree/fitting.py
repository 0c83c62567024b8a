"""From a treebank to a `TreeResult`."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from itree import InputError, Treebank, tagging_scores
from itree.classes.consensus import estimate
from itree.classes.result import TreeResult
from itree.classes.summary import class_labels
from itree.classes.text_classes import TextClasses
from itree.data.files import as_paths, name_of
from itree.engines import CLASSES
from itree.parsing.raw_text import read_plain_text
from itree.store.files import TEXT_CLASSES, result_file
from itree.store.manifest import fingerprint, new_manifest
from itree.training.fit import fit
from itree.training.plan import Plan
from itree.training.run import Run
from itree_samplers.tree.data import TrainingData, training_data
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.text import learn_text_classes


def fit_classes(plan: Plan, treebank: Treebank) -> TreeResult:
    engine = plan.model.new_engine(plan.values)
    data = training_data(treebank, engine.settings)
    execution = plan.execution(engine, [*treebank.files, *as_paths(plan.values.get("text", ()))])
    text, source = _text_classes(plan, treebank, engine.settings)
    if text and data.word_types:  # whose spelling has the text's classes too
        data = training_data(treebank, engine.settings, text=text)
    if text:
        execution = replace(execution, write_given=lambda folder: text.save(folder / TEXT_CLASSES))
    settings, description, reading = asdict(engine.settings), data.description | source, {"encoding": treebank.encoding}
    manifest = new_manifest(engine.name, CLASSES, settings, plan.seed, description, engine.library, reading)
    result = replace(_estimated(treebank, data, fit(engine, data, manifest, execution)), text=text)
    return replace(result, run=replace(result.run, metrics=_metrics(result, data)), halves=result.witnesses)


def data_of(result: TreeResult) -> TrainingData:
    """What it was trained on."""
    settings = result.run.engine.settings
    return training_data(result.treebank, settings, result.split_tags if settings.split_tags else None, result.text)


def _text_classes(plan: Plan, treebank: Treebank, settings: Settings) -> tuple[TextClasses | None, dict[str, Any]]:
    """And what run.json says of the text. A resumed run has its classes already, and needs no text."""
    files = plan.values.get("text")
    sentences = read_plain_text(files, treebank, treebank.encoding) if files else []
    source = {"text": fingerprint(list(map(" ".join, sentences))), "text_words": sum(map(len, sentences))}
    if plan.resumed:
        stored = {name: value for name, value in plan.resumed.manifest["data"].items() if name in source}
        if sentences and stored != source:
            raise InputError(f"{plan.folder}: the run has other --text; resume it with none, or choose another folder")
        return TextClasses.load(result_file(plan.resumed.folder, TEXT_CLASSES)) if stored else None, stored
    if not sentences:
        return None, {}
    return learn_text_classes(sentences, treebank, settings, plan.seed, plan.values.get("workers")), source


def _estimated(treebank: Treebank, data: TrainingData, run: Run) -> TreeResult:
    """One labelling from all chains."""
    results, settings = [run.engine.result(data, each) for each in run.checkpoints], run.engine.settings
    kept = min(len(each.samples) for each in results)  # a resume with a lower total may end chains apart
    samples, tags = np.array([each.samples[-kept:] for each in results]), data.events.tag[data.node]
    classes = estimate(samples, tags, fixed_count=bool(settings.classes))
    names = class_labels(classes, [data.tags[tag] for tag in tags[np.unique(classes, return_index=True)[1]]])
    labels = list[str | None]([None] * len(treebank.words))
    for position, number in zip(data.positions.tolist(), classes.tolist(), strict=True):
        labels[position] = names[number]
    last = {name: float(np.median([getattr(each.last, name) for each in results])) for name in settings.concentrations}
    return TreeResult(
        run, treebank, labels, run.manifest["settings"] | last, samples.astype(np.min_scalar_type(samples.max()))
    )


def _metrics(result: TreeResult, data: TrainingData) -> dict[str, Any]:
    run, treebank, labels, settings = result.run, result.treebank, result.labels, result.run.engine.settings
    metrics = {
        **{name: value for name, value in run.manifest["data"].items() if name not in ("fingerprint", "text")},
        "source": name_of(sorted(treebank.files)),
        "classes": len(result.numbered[0]),
        "log_joint": run.shown.trace[-1]["log_joint"],
        "concentrations": {name: result.settings[name] for name in settings.concentrations},
        **run.describe(data, result.agreement()),
        **{column: tagging_scores(labels, treebank.tags(column)) for column in treebank.filled_tag_columns()},
    }
    if settings.split_tags:
        unknown = result.trained(treebank.tags(settings.split_tags)).count("_")
        metrics["inferred_tags"] = unknown if settings.infers_tags else 0
    return metrics
