"""The presets by name. Their recipes, which need torch, load only once there is work."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from itree.errors import InputError, check_choice
from itree.settings import chosen
from nfntm.default.settings import DefaultSettings
from nfntm.paper.settings import PaperSettings
from nfntm.settings import Settings

if TYPE_CHECKING:
    from nfntm.recipe import Recipe

PRESETS: dict[str, type[Settings]] = {"default": DefaultSettings, "paper": PaperSettings}
STRUCTURES = tuple(dict.fromkeys(name for kind in PRESETS.values() for name in kind.STRUCTURES))


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    preset = given.get("preset", "default")
    check_choice("preset", preset, PRESETS)
    if given.get("posterior") and preset != "paper":
        raise InputError(f"posterior {given['posterior']} is part of another preset; give --preset paper")
    given = chosen(PRESETS[preset], given)
    settings = PRESETS[preset](**given)
    settings = replace(settings, **settings.for_corpus() | given)
    check_choice("structure", settings.structure, STRUCTURES)
    if settings.structure not in settings.STRUCTURES:
        other = next(name for name in PRESETS if name != preset)
        raise InputError(f"structure {settings.structure} is part of another preset; give --preset {other}")
    if settings.document_embeddings not in (None, "none") and preset == "paper":
        raise InputError("the paper's model reads no embeddings; leave out --preset paper or --document-embeddings")
    return settings


def recipe_for(settings: Settings) -> "Recipe":
    return import_module(f"nfntm.{settings.preset}.recipe").RECIPE
