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
POSTERIORS = tuple(dict.fromkeys(name for kind in PRESETS.values() for name in kind.POSTERIORS))
STRUCTURES = tuple(dict.fromkeys(name for kind in PRESETS.values() for name in kind.STRUCTURES))


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    preset = given.get("preset", "default")
    check_choice("preset", preset, PRESETS)
    settings = PRESETS[preset](**(given := chosen(PRESETS[preset], given)))
    settings = replace(settings, **settings.for_corpus() | given)
    for name, choices in (("posterior", POSTERIORS), ("structure", STRUCTURES)):
        check_choice(name, value := getattr(settings, name), choices)
        owners = [owner for owner, kind in PRESETS.items() if value in kind.POSTERIORS + kind.STRUCTURES]
        if preset not in owners:
            raise InputError(f"{name} {value} is part of another preset; give --preset {owners[0]}")
    if settings.document_embeddings not in (None, "none") and preset == "paper":
        raise InputError("the paper's model reads no embeddings; leave out --preset paper or --document-embeddings")
    return settings


def recipe_for(settings: Settings) -> "Recipe":
    return import_module(f"nfntm.{settings.preset}.recipe").RECIPE
