"""Making the engine that a recipe names."""

from pathlib import Path
from pkgutil import resolve_name

from htkwrap.engines.protocol import Engine
from htkwrap.recipe.engines import ENGINES
from htkwrap.recipe.recogniser import HtkSettings


def make_engine(name: str, folder: Path, htk: HtkSettings) -> Engine:
    """``folder`` is where the engine may keep a job's files."""
    return resolve_name(ENGINES[name].make)(folder, htk)


def engine_versions(name: str, study: str) -> dict[str, str]:
    """The versions of the programs that an engine runs for a study. Raises an error if one is missing."""
    versions = ENGINES[name].versions
    return resolve_name(versions)(study) if versions else {}
