"""What every section of a recipe shares."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """Frozen settings that refuse unknown keys. Each field's docstring is its entry in the reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, allow_inf_nan=False)

    replaces: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Overriding one of these keys removes the listed keys from the recipe."""


def beside(folder: str | Path, path: str | Path) -> Path:
    """The absolute form of a path that is relative to ``folder``. Links are not followed."""
    return Path(os.path.abspath(Path(folder, os.path.expanduser(path))))  # noqa: PTH100, PTH111


def _beside_recipe(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path can't hold a null character")
    return beside((info.context or {}).get("folder", ""), path)


RecipePath = Annotated[Path, AfterValidator(_beside_recipe)]
"""A path or pattern, taken relative to the recipe's folder (``folder`` in the validation context)."""
