"""Trying the installed HTK on a tiny job whose answers are known, so that a bad installation is named at once."""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from htkwrap.engines.htk.batch import HtkBatch
from htkwrap.engines.htk.folder import JobFolder
from htkwrap.engines.htk.scoring import confusions, score
from htkwrap.engines.htk.segments import fit_segments
from htkwrap.engines.htk.tools import find_tools
from htkwrap.engines.protocol import Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import add_pauses, flat_start
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.bigram import word_loop
from htkwrap.ragged import Ragged

PATIENCE_SECONDS = 8.0
"""How long each command may take. It needs milliseconds, but a container or a network disk may start it slowly."""

# Two words of one model each, whose frames lie near 10 and 20. Silence lies near 0.
_A, _B, _SIL, _SP = range(4)
_FRAMES = [0, 10, 12, 20, 22, 1, -1, 10, 12, 0, 0]
_WORDS = [_A, _B, _A]
_UNITS = [_SIL, _A, _SP, _B, _SP, _A, _SP, _SIL]
_END_FRAMES = [1, 3, 3, 5, 7, 9, 9, 11]  # the first and the last sp are skipped
_COPIES = 3  # HERest leaves a model with fewer examples as it is


def try_installation(tools: Sequence[str]) -> str:
    """The release of HTK, such as ``3.4.1``, once each of the tools has done its part of the job."""
    programs = find_tools(tools)
    with tempfile.TemporaryDirectory(prefix="htkwrap-") as scratch:
        folder = JobFolder(Path(scratch), PATIENCE_SECONDS)
        try:
            release = _release(folder, tools)
            for tool in tools:
                _try_tool(folder, tool)
        except HtkwrapError as error:
            problem = str(error).splitlines()[0]  # the command that follows it is in a folder that is about to go
            places = " and ".join(dict.fromkeys(str(program.parent) for program in programs.values()))
            raise HtkwrapError(
                f"The HTK in {places} failed a tiny trial job. {problem}\n"
                "Mend or rebuild it, set HTK_BIN to the folder of a working HTK 3.4.1 or 3.5, "
                "or run without HTK: --engine builtin."
            ) from None
    return release


def _release(folder: JobFolder, tools: Sequence[str]) -> str:
    step, releases = folder.step("versions"), {}
    for tool in tools:
        found = re.search(rf"^{tool} +(\d[\w.]*)", folder.run("versions", step, tool, "-V").log, re.MULTILINE)
        if not found:
            raise HtkwrapError(f"The program called {tool} is not HTK's {tool}: with -V, it does not give that name.")
        releases[tool] = found[1]
    if len(set(releases.values())) > 1:
        listed = ", ".join(f"{tool} {release}" for tool, release in releases.items())
        raise HtkwrapError(f"Its tools come from different releases: {listed}.")
    return releases[tools[0]]


def _try_tool(folder: JobFolder, tool: str) -> None:
    try:
        right = _TRIALS[tool](folder)
    except (ValueError, LookupError):
        raise HtkwrapError(f"{tool} wrote its results in a form that is not HTK's.") from None
    if not right:
        raise HtkwrapError(f"{tool} ran, but its results are wrong.")


def _frames(values: Sequence[int]) -> Ragged:
    return Ragged.of([np.reshape(values, (-1, 1))] * _COPIES, np.float32)


def _models() -> ModelSet:
    flat = flat_start(["a", "b", "sil"], 1, 1, np.zeros(1), np.ones(1), 0.01)
    return add_pauses(replace(flat, means=np.reshape([10.0, 20.0, 0.0], flat.means.shape)), _SIL)


def _batch(folder: JobFolder) -> HtkBatch:
    return HtkBatch(folder, _frames(_FRAMES), "standard")


def _finds_moments(folder: JobFolder) -> bool:
    return np.allclose(_batch(folder).moments(), [[np.mean(_FRAMES)], [np.var(_FRAMES)]], atol=1e-3)


def _reestimates(folder: JobFolder) -> bool:
    done = _batch(folder).reestimate(_models(), Ragged.of([_UNITS] * _COPIES))
    return bool(done.used.all()) and np.allclose(done.models.means.ravel(), [11, 21, 0], atol=1e-3)


def _decodes(folder: JobFolder) -> bool:
    """Decoding ends with a forced alignment, so this tries both."""
    lexicon = Lexicon(Ragged.of([[_A], [_B]]), np.arange(3), pauses=(_SP,), silence=_SIL)
    paths = _batch(folder).decode(_models(), lexicon, word_loop(2, with_silence=True), scale=1.0, penalty=0.0)
    found = [path and (path.words.tolist(), path.units.tolist(), path.end_frames.tolist()) for path in paths]
    return found == [(_WORDS, _UNITS, _END_FRAMES)] * _COPIES


def _scores(folder: JobFolder) -> bool:
    pair = Ragged.of([_WORDS]), Ragged.of([[_A, _B, _B]])
    return score(folder, *pair).tolist() == [[2, 0, 1, 0]] and confusions(folder, *pair, 2).tolist() == [[1, 1], [0, 1]]


def _fits(folder: JobFolder, rounds: Rounds) -> bool:
    prototype = flat_start(["a"], 2, 1, np.zeros(1), np.ones(1), 0.01)
    models, sound = fit_segments(folder, _frames([10, 12, 20, 22]), np.zeros(_COPIES, np.int64), prototype, rounds)
    return bool(sound.all()) and np.allclose(models.means.ravel(), [11, 21], atol=1e-3)


_TRIALS: dict[str, Callable[[JobFolder], bool]] = {
    "HCompV": _finds_moments,
    "HERest": _reestimates,
    "HVite": _decodes,
    "HResults": _scores,
    "HInit": lambda folder: _fits(folder, Rounds(viterbi=1, baum_welch=0)),
    "HRest": lambda folder: _fits(folder, Rounds(viterbi=1, baum_welch=1)),
}
