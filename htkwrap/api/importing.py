"""A recogniser from models that were trained with HTK."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

from htkwrap.api.arguments import Paths, as_paths
from htkwrap.api.collecting import rarely_collecting
from htkwrap.errors import HtkwrapError

if TYPE_CHECKING:
    from htkwrap.recogniser.imported import Imported
    from htkwrap.recogniser.importing import Context


@rarely_collecting()
def import_models(
    mmfs: Paths,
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
    """Make a recogniser from the files that HVite takes, and save it if there is an ``out``.

    ``scale`` and ``penalty`` are HVite's ``-s`` and ``-p``. ``context`` is ``none`` to take the dictionary's phones
    as the models' names, or ``word-internal`` to add their contexts. By default the files decide.
    """
    from htkwrap.formats.text import files_read
    from htkwrap.recogniser.importing import import_files

    if not (isfinite(scale + penalty) and scale >= 0):
        raise HtkwrapError(f"The scale is {scale:g} and the penalty {penalty:g}. Give numbers, and no scale below 0.")
    if context not in (None, "none", "word-internal"):
        raise HtkwrapError(f"The context {context!r} is not supported. Give none or word-internal.")
    with files_read() as inputs:
        found = import_files(as_paths(mmfs), Path(model_list), Path(dictionary), Path(network), scale, penalty, context)
    if out:
        found.save(out, force=force, inputs=inputs)
    return found
