"""The engines by name. Each is imported only when it is chosen."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from htkwrap.engines.protocol import Engine
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recipe.studies import SEGMENT_STUDIES


class _Kind(NamedTuple):
    make: Callable[[Path, HtkSettings], Engine]
    versions: Callable[[str], dict[str, str]] = lambda study: {}


def _builtin(folder: Path, htk: HtkSettings) -> Engine:
    from htkwrap.engines.builtin.engine import BuiltinEngine

    return BuiltinEngine()


def _htk(folder: Path, htk: HtkSettings) -> Engine:
    from htkwrap.engines.htk.engine import HtkEngine

    return HtkEngine(folder, htk.pruning)


def _htk_versions(study: str) -> dict[str, str]:
    from htkwrap.engines.htk.segments import SEGMENT_TOOLS
    from htkwrap.engines.htk.tools import TOOLS, find_tools, htk_version

    find_tools((*SEGMENT_TOOLS, "HVite") if study in SEGMENT_STUDIES else TOOLS)
    return {"HTK": htk_version()}


ENGINES = {"builtin": _Kind(_builtin), "htk": _Kind(_htk, _htk_versions)}


def make_engine(name: str, folder: Path, htk: HtkSettings) -> Engine:
    """``folder`` is where the engine may keep a job's files."""
    return ENGINES[name].make(folder, htk)


def engine_versions(name: str, study: str) -> dict[str, str]:
    """The versions of the programs that an engine runs for a study. Raises an error if one is missing."""
    return ENGINES[name].versions(study)
