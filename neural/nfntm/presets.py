"""The presets by name. Their settings load no torch."""

from typing import Any

from itree.errors import InputError, check_choice
from itree.settings import chosen
from nfntm.default.settings import DefaultSettings
from nfntm.paper.settings import PaperSettings
from nfntm.settings import Settings

PRESETS: dict[str, type[Settings]] = {"default": DefaultSettings, "paper": PaperSettings}


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    preset = given.get("preset", "default")
    check_choice("preset", preset, PRESETS)
    if given.get("posterior") and preset != "paper":
        raise InputError(f"posterior {given['posterior']} is part of another preset; give --preset paper")
    return PRESETS[preset](**chosen(PRESETS[preset], given))
