"""From a treebank to a `TreeResult`."""

import logging
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from itree import InputError, Treebank
from itree.classes.consensus import estimate, half_estimates, spaced_draws
from itree.classes.labels import tag_name
from itree.classes.missing_tags import completed_tags
from itree.classes.result import TreeResult, profiles_of
from itree.classes.seeds import name_shares, read_seeds
from itree.classes.summary import class_labels
from itree.classes.text_classes import TextClasses
from itree.data.files import as_paths, name_of
from itree.data.treebank import word_positions
from itree.engines import CLASSES
from itree.parsing.completion import completed_trees
from itree.parsing.raw_text import read_plain_text
from itree.store.files import LEMMA_CLASSES, TEXT_CLASSES, result_file
from itree.store.manifest import fingerprint, new_manifest
from itree.training.fit import fit
from itree.training.plan import Plan
from itree.training.run import Run
from itree_samplers.tree.data import TrainingData, training_data, used_sentences
from itree_samplers.tree.emissions.items import Emission
from itree_samplers.tree.engine import late_samples
from itree_samplers.tree.settings import CUSTOM, Settings, resolve_settings
from itree_samplers.tree.text import learn_text_classes

_TAG_CHAINS = 2
_log = logging.getLogger(__name__)


def fit_classes(plan: Plan, treebank: Treebank) -> TreeResult:
    engine = plan.model.new_engine(plan.values)
    if engine.settings.emits_vectors and (engine.settings.split_tags or plan.values.get("text")):
        raise InputError(
            "tags and text go with words, and these emissions take numbers; leave out --split-tags and --text"
        )
    if plan.values.get("shards") and not engine.settings.is_blocked:
        raise InputError(
            "--shards spreads only symbols or Gaussian vectors, with independent children or --sequence; "
            "leave it out, and the cluster runs whole --chains"
        )
    if engine.settings.completes_trees and not engine.settings.sequence:
        treebank = completed_trees(treebank)
    inputs = [*filter(Path.exists, treebank.files), *as_paths(plan.values.get("text", ()))]
    inputs += [Path(source) for source in [plan.values.get("codebook")] if isinstance(source, str | os.PathLike)]
    execution = replace(plan.execution(engine, inputs), extra_files=[LEMMA_CLASSES])
    codebook, tags = _codebook(plan, treebank, engine.settings), _split_tags(plan, treebank, engine.settings)
    data = training_data(
        treebank, engine.settings, tags, None, codebook, _emission(engine.settings, plan.values.get("emissions"))
    )
    if plan.resumed:
        _check_same_emission(data, plan.resumed.manifest["data"])
    text, source = _text_classes(plan, treebank, engine.settings)
    if text and data.word_types:  # whose spelling has the text's classes too
        data = training_data(treebank, engine.settings, tags, text, codebook)
    if text:
        execution = replace(execution, write_given=lambda folder: text.save(folder / TEXT_CLASSES))
    settings, description, reading = asdict(engine.settings), data.description | source, {"encoding": treebank.encoding}
    manifest = new_manifest(engine.name, CLASSES, settings, plan.seed, description, engine.library, reading)
    with engine.connected() as connected:
        run = fit(connected, data, manifest, execution)
    result = replace(_estimated(treebank, data, run), text=text)
    return replace(result, run=replace(result.run, metrics=_metrics(result, data))).with_scores()


def data_of(result: TreeResult, emissions: object) -> TrainingData:
    """What it was trained on. `emissions` is the estimator's."""
    data = _stored_data(result, _emission(result.run.engine.settings, emissions))
    _check_same_emission(data, result.run.manifest["data"])
    return data


def _check_same_emission(data: TrainingData, stored: dict[str, Any]) -> None:
    own = data.description
    if own["fingerprint"] == stored["fingerprint"] and own.get("emission") != stored.get("emission"):
        raise InputError("the run was trained with another Emission; pass that one as emissions=")


def description_of(result: TreeResult) -> dict[str, Any]:
    return _stored_data(result, None).description


def _stored_data(result: TreeResult, emission: Emission | None) -> TrainingData:
    settings = result.run.engine.settings
    tags, codebook = result.split_tags if settings.split_tags else None, result.run.manifest["data"].get("codebook")
    return training_data(result.treebank, settings, tags, result.text, codebook, emission)


def _emission(settings: Settings, given: object) -> Emission | None:
    if settings.emissions == CUSTOM and not isinstance(given, Emission):
        raise InputError("a run stores no code, and this one had its own Emission; pass that again as emissions=")
    return given if isinstance(given, Emission) else None


def _codebook(plan: Plan, treebank: Treebank, settings: Settings) -> dict[str, list[str]] | None:
    """A resumed run has its own."""
    stored = plan.resumed.manifest["data"].get("codebook") if plan.resumed else None
    if (source := plan.values.get("codebook")) is None:
        return stored
    if settings.split_tags or settings.emissions != "types":
        raise InputError(
            "--codebook seeds the default model's classes; leave out --split-tags, --emissions and --preset"
        )
    used = word_positions(used_sentences(treebank, settings)).tolist()
    codebook = read_seeds(source, [treebank.words[at] for at in used], treebank.encoding)
    if plan.resumed and codebook != stored:
        raise InputError(f"{plan.folder}: the run has another codebook; resume it with none, or choose another folder")
    if len(codebook) > (settings.classes or len(codebook)):
        raise InputError(f"the codebook has {len(codebook)} names; give --classes at least as many")
    return codebook


def _split_tags(plan: Plan, treebank: Treebank, settings: Settings) -> list[str] | None:
    """With each `_` inferred. The model by type samples it, with the given tags observed."""
    if not (settings.split_tags and settings.infers_tags):
        return None
    sentences = used_sentences(treebank, settings)

    def sampled(given: np.ndarray) -> np.ndarray:
        _log.info("Sampling the missing tags.")
        model = resolve_settings(sequence=settings.sequence, skip_invalid=settings.skip_invalid)
        data = training_data(treebank, model).with_seeds(given)
        draws = spaced_draws(np.array([late_samples(data, model, plan.seed, chain) for chain in range(_TAG_CHAINS)]))
        return name_shares(draws, given, profiles_of(treebank, sentences, settings.sequence), some_free=False)[:, 1:]

    return completed_tags(treebank, sentences, settings.split_tags, sampled if settings.samples_tags else None)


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
    samples, sentences = np.array([each.samples[-kept:] for each in results]), used_sentences(treebank, settings)
    codebook, given = data.description.get("codebook"), data.events.tag[data.node].astype(np.int64)
    profiles = profiles_of(treebank, sentences, settings.sequence) if codebook else None

    def estimated(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's class, and its tag or name."""
        tags = given
        if profiles and data.word_types:
            seed = data.word_types.seed[data.node]
            tags = name_shares(spaced_draws(chains), seed, profiles, some_free=True).argmax(1)
        classes = estimate(chains, tags, fixed_count=bool(settings.classes))
        is_joined = data.frames and settings.detailed_frames and not settings.classes
        return data.frames.joined(classes, tags) if data.frames and is_joined else classes, tags

    (classes, tags), spelled = estimated(samples), ["", *codebook] if codebook else data.tags
    class_tags = [spelled[tag] for tag in tags[np.unique(classes, return_index=True)[1]]]
    names, labels = class_labels(classes, class_tags, bool(codebook)), list[str | None]([None] * len(treebank.words))
    for position, number in zip(data.positions.tolist(), classes.tolist(), strict=True):
        labels[position] = names[number]
    last = {name: float(np.median([getattr(each.last, name) for each in results])) for name in settings.concentrations}
    return TreeResult(
        run,
        treebank,
        labels,
        dict(zip(names, map(tag_name, class_tags), strict=True)),
        run.manifest["settings"] | last,
        samples.astype(np.min_scalar_type(samples.max())),
        half_estimates(samples, lambda chains: estimated(chains)[0]) if len(samples) > 1 else None,
    )


def _metrics(result: TreeResult, data: TrainingData) -> dict[str, Any]:
    run, treebank, settings = result.run, result.treebank, result.run.engine.settings
    metrics = {
        **{
            name: value
            for name, value in run.manifest["data"].items()
            if name not in ("fingerprint", "text", "codebook")
        },
        "source": name_of(sorted(treebank.files)),
        "log_joint": run.shown.trace[-1]["log_joint"],
        "concentrations": {name: result.settings[name] for name in settings.concentrations},
        **run.describe(data, result.agreement()),
    }
    if settings.split_tags:
        unknown = result.trained(treebank.tags(settings.split_tags)).count("_")
        metrics["inferred_tags"] = unknown if settings.infers_tags else 0
    return metrics
