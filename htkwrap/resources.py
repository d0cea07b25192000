"""The recipes and templates that ship with the package."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, a checkout beside it.
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
RECIPES = _ROOT / "recipes"
TEMPLATES = _ROOT / "templates"


def shipped_recipes() -> dict[str, Path]:
    return {recipe.stem: recipe for recipe in sorted(RECIPES.glob("*.yaml"), key=lambda path: path.stem)}


@cache
def templates() -> "Environment":
    """The Jinja environment. Values are escaped in templates named ``*.html.j2``."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    return Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: object) -> str:
    """The text of ``templates/<template>`` filled with ``values``."""
    return templates().get_template(template).render(**values)
