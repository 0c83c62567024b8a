"""The topic samplers' engines, from parameters or stored settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from joblib import cpu_count

from itree.data.embeddings import source_name
from itree.engines import MODELS
from itree.errors import InputError, check_number
from itree.settings import chosen
from itree.topics.documents.embedding import fitting_embeddings
from itree_samplers.topics.hlda.engine import HLDAEngine
from itree_samplers.topics.nested.engine import NestedEngine
from itree_samplers.topics.nested.words import Placement
from itree_samplers.topics.settings import HLDASettings, NestedSettings

MAX_THREADS, MAX_SHARDS = 256, 1000


def new_nested(values: Mapping[str, Any]) -> NestedEngine:
    """Words are sampled once the chains are done, so they have all the cores; on a cluster, one for each shard."""
    _check_model(values, NestedSettings.model)
    threads, shards, scheduler = map(values.get, ("threads", "shards", "scheduler"))
    check_number("threads", threads, 1, MAX_THREADS, whole=True)
    check_number("shards", shards, 1, MAX_SHARDS, whole=True)
    if shards and not scheduler:
        raise InputError("--shards spreads a chain over Dask workers; give their --scheduler, or use --threads")
    placement = Placement(threads or 1, shards, scheduler) if shards else Placement(threads or cpu_count())
    source = source_name(values.get("document_embeddings")) or fitting_embeddings(values)
    return NestedEngine(
        replace(NestedSettings(**chosen(NestedSettings, values)), document_embeddings=source), placement
    )


def new_hlda(values: Mapping[str, Any]) -> HLDAEngine:
    _check_model(values, HLDASettings.model)
    return HLDAEngine(HLDASettings(**chosen(HLDASettings, values)))


def _check_model(values: Mapping[str, Any], wanted: str) -> None:
    if (model := values.get("model", wanted)) != wanted:
        raise InputError(f"the run's model is {model}; open it with {MODELS[model].load().__name__} or --model {model}")
