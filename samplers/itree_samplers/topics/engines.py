"""The topic samplers' engines, from parameters or stored settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from joblib import cpu_count

from itree.data.embeddings import source_name
from itree.engines import MODELS
from itree.errors import InputError
from itree.settings import chosen
from itree.topics.documents.embedding import fitting_embeddings
from itree_samplers.placement import Placement
from itree_samplers.topics.hlda.engine import HLDAEngine
from itree_samplers.topics.nested.engine import NestedEngine
from itree_samplers.topics.settings import HLDASettings, NestedSettings


def new_nested(values: Mapping[str, Any]) -> NestedEngine:
    """Words are sampled once the chains are done, so they have all the cores."""
    _check_model(values, NestedSettings.model)
    placement = Placement.of(values, cpu_count())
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
