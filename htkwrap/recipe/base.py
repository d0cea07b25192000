"""What every section of a recipe shares."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """Frozen settings that refuse unknown keys. Each field's docstring is its entry in the reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        populate_by_name=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
    )


def _beside_recipe(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path.expanduser())


RecipePath = Annotated[Path, AfterValidator(_beside_recipe)]
"""A path or pattern, taken relative to the recipe's folder (``folder`` in the validation context)."""
