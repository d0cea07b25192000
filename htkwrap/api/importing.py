"""A recogniser from models that were trained with HTK."""

from collections.abc import Sequence
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.recogniser.imported import Imported
    from htkwrap.recogniser.importing import Context


def import_models(
    mmfs: str | Path | Sequence[str | Path],
    model_list: str | Path,
    dictionary: str | Path,
    network: str | Path,
    out: str | Path | None = None,
    *,
    scale: float = 1.0,
    penalty: float = 0.0,
    context: "Context | None" = None,
    force: bool = False,
) -> "Imported":
    """The recogniser of the files that HVite is given, saved as ``out`` if that is given.

    ``scale`` and ``penalty`` are HVite's ``-s`` and ``-p``. ``context`` is ``none`` to take the dictionary's phones
    as the models' names, or ``word-internal`` to add their contexts. By default the files decide.
    """
    from htkwrap.formats.text import files_read
    from htkwrap.recogniser.importing import import_files

    if not (isfinite(scale + penalty) and scale >= 0):
        raise HtkwrapError(f"The scale is {scale:g} and the penalty {penalty:g}. Give numbers, and no scale below 0.")
    if context not in (None, "none", "word-internal"):
        raise HtkwrapError(f"The context {context!r} is not supported. Give none or word-internal.")
    if not (paths := [*map(Path, [mmfs] if isinstance(mmfs, str | PathLike) else mmfs)]):
        raise HtkwrapError("There are no models to import. Give one MMF or more.")
    with files_read() as inputs:
        found = import_files(paths, Path(model_list), Path(dictionary), Path(network), scale, penalty, context)
    if out:
        found.save(out, force=force, inputs=inputs)
    return found
