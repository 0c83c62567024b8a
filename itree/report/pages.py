"""Fills the templates. Users' text reaches a page only through Jinja's escaping, or as JSON."""

import html
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError

from itree.data.files import PathLike
from itree.data.writing import writing
from itree.errors import printable
from itree.numerals import counted, number
from itree.report.glossary import term

# A longer word or id is cut on a page, which bounds the page's size.
LONGEST_SHOWN = 60


def shown(text: str) -> str:
    return printable(text if len(text) <= LONGEST_SHOWN else f"{text[: LONGEST_SHOWN - 1]}…")


def scripts(folder: str, *names: str) -> str:
    """Our own, as they are: Jinja would read some of their braces."""
    home = files("itree.report") / "templates" / folder
    return "\n".join((home / f"{name}.js").read_text("utf-8") for name in names)


_templates = Environment(loader=PackageLoader("itree.report"), autoescape=True, undefined=StrictUndefined)
_templates.filters |= {"number": number, "counted": counted}
_templates.globals |= {"term": term, "scripts": scripts}
_templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def render(template: str, **values: Any) -> str:
    try:
        return _templates.get_template(template).render(values)
    except UndefinedError as error:  # as a damaged run gives
        raise LookupError(error) from None


def write_page(path: Path, page: str) -> None:
    with writing(path) as file:
        file.write(page)


class Page:
    def html(self) -> str:
        """The page, which needs no other file."""
        raise NotImplementedError

    def write(self, path: PathLike) -> None:
        """Write the page."""
        write_page(Path(path), self.html())

    def framed(self) -> str:
        """The page, to stand inside another."""
        style = "width: 100%; height: 800px; border: 0"
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>'

    _repr_html_ = framed
