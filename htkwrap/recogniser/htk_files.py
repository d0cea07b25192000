"""A recogniser's models as files for HTK's tools."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import escape
from htkwrap.formats.outputs import output_file
from htkwrap.formats.text import listed, write_text
from htkwrap.hmm.model_files import write_models
from htkwrap.recogniser.context import in_context, triphone_names
from htkwrap.recogniser.recogniser import Recogniser


def tied_list_of(mmf: Path) -> Path:
    return mmf.with_name(f"{mmf.stem}.tiedlist")


def write_htk_files(recogniser: Recogniser, mmf: Path, force: bool, inputs: Sequence[Path]) -> tuple[Path, ...]:
    """The MMF and, for context-dependent models, the tied list beside it. Returns the files that were written."""
    lines = _tied_list(recogniser)
    with output_file(mmf, "MMF", force, inputs) as partial:
        write_models(partial, recogniser.models)
    if not lines:
        return (mmf,)
    with output_file(tied_list_of(mmf), "tied list", force, [mmf, *inputs]) as partial:
        write_text(partial, "".join(f"{line}\n" for line in lines))
    return mmf, tied_list_of(mmf)


def _tied_list(recogniser: Recogniser) -> list[str]:
    """Each model, and then each other triphone of the vocabulary with the model that says it."""
    contexts, spellings, models = recogniser.contexts, recogniser.lexicon.pronunciations, recogniser.models.names
    if contexts is None:
        return []
    if odd := [name for name in contexts.names if {"-", "+"} & set(name)]:
        raise HtkwrapError(f"HTK would take {listed(odd)} for triphones. Rename them, without - or +, to write an MMF.")
    triphones = triphone_names(
        in_context(replace(spellings, values=contexts.centres[spellings.values])), contexts.names
    )
    tied = sorted({(name, models[unit]) for name, unit in zip(triphones, spellings.values, strict=True)})
    return [*map(escape, models), *(f"{escape(name)} {escape(model)}" for name, model in tied if name != model)]
