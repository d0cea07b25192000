"""Kinds of file that users give by mistake: how to know each, and what to tell the user."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

from htkwrap.errors import HtkwrapError

Wanted = Literal["bytes", "labels", "sentence", "transcripts", "archive"]
"""What a reader assumes: any input, one utterance's labels or sentence, many transcripts, or a file that we stored."""

_ALL: tuple[Wanted, ...] = ("bytes",)
_WORDS: tuple[Wanted, ...] = ("labels", "transcripts")
_MANY: tuple[Wanted, ...] = ("transcripts",)
_SECONDS = r"\d+\.\d+"
_EACH = "In a recipe, give a pattern with {utterance}. For scoring, gather the utterances in an MLF"
_CONVERT = 'Write it as "id words" lines, a CTM file or TextGrids'
_TIMED = "Write `start end label` lines, with no header, or a TextGrid"
_SEGMENTS = "List its segments in corpus.table"
_IMPORT = "Make a lip-reader of it with htkwrap import MMF... --list F --dictionary F --network F --out MODEL"
_UNSAFE = "Loading one can run code, so save its array with numpy.save"
_OPENING = 4096

# Each row has the readers that refuse the layout, how its files start, its name and the remedy.
_LAYOUTS: tuple[tuple[tuple[Wanted, ...], str, str, str], ...] = (
    (_ALL, r"(?s:\x80[\x02-\x05][\x95\](}c\x8c])", "a Python pickle", _UNSAFE),
    (_ALL, r"(?s:PK\x03\x04.{26}[^\0]*data\.pkl)", "a PyTorch pickle", _UNSAFE),
    (_ALL, r"(?s:PK\x03\x04.{26}[^\0]*\.npy)", "a NumPy archive", "As features, it needs the suffix .npz"),
    (_ALL, r"PK\x03\x04|\xd0\xcf\x11\xe0", "a spreadsheet or a zip archive", "Save it as CSV, or unpack it"),
    (_ALL, r"\x93NUMPY", "a NumPy array", "As features, it needs the suffix .npy"),
    (_ALL, r"MATLAB \d\.\d MAT", "a MATLAB file", "As features, it needs the suffix .mat"),
    (_ALL, r"\x89HDF", "an HDF5 file", "Save each utterance's array with numpy.save"),
    (_ALL, r"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ", "compressed", "Unpack it"),
    (_ALL, r"(?s:RIFF....WAVE)|NIST_1A|fLaC|ID3[\x02-\x04]", "a sound file", "Give it as corpus.audio"),
    (_ALL, r"(?s:....ftyp|RIFF....AVI )|\x1aE\xdf\xa3", "a video", "Give it as corpus.video or corpus.crops"),
    (_ALL, r"\S+ \0B[FDC]M", "a Kaldi archive", "Write HTK files with copy-feats-to-htk"),
    (_ALL, r"ooBinaryFile", "a binary Praat file", "Save it from Praat as a text file"),
    (_ALL, r"(?s:....Darpa Trigram LM)|Trie Language Model|mmap lm ", "a binary language model", "Give its ARPA file"),
    (_ALL, r"version https://git-lfs", "a Git LFS pointer", "Fetch the file itself with git lfs pull"),
    (("archive",), r"\s*(?:~[a-z]|<BEGINHMM>|<BeginHMM>)", "HTK's models, an MMF", _IMPORT),
    (_WORDS, r"WEBVTT|(?:\d+\n|\[)[\d:,.]+ --> ", "a subtitle file", _CONVERT),
    (_WORDS, r'(?:\[\s*)?\{\s*"|\[\s*"', "JSON", _CONVERT),
    (_WORDS, r"<\?xml|<ANNOTATION_DOCUMENT", "XML, such as ELAN writes", _CONVERT),
    (_WORDS, r"Disk reference:", "LRW's metadata, with no words", "Put {word} in the clips' pattern instead"),
    (_WORDS, r"Identity\s*:.*\nReference", "VoxCeleb's metadata, with no words", "Give the clips' transcripts"),
    (_WORDS, r"LHD: Partitur", "a BAS Partitur file", "Ask WebMAUS for TextGrids"),
    (_WORDS, r"(?:[a-z]+ .*\n)*#\n\s*\d+\.\d+\s+\d+\s", "an xwaves label file, as Festival writes", _TIMED),
    (_WORDS, rf"(?:;;.*\n)*(?:\S+ +){{3}}[\d.]+ +{_SECONDS} +[<\w]*[^\d\s.]", "an STM or RTTM file", _SEGMENTS),
    (("labels",), r"(?i:.*\b(?:start|begin)\w*[,;\t] ?(?:end|stop))", "a table of times", _TIMED),
    (("sentence",), r"(?s:.*\d\.\d+[\s,;]+\d+\.\d)|(?:.*\d\.\d.*\n){2}", "times in an unknown layout", _TIMED),
    (_MANY, r"\S+ \S*/\S*\.(?:wav|flac|sph|mp4|mpg|ark:\d+)\b", "a list of files", "Give the file of their words"),
    (_MANY, r'"[^\n]*\.(?:lab|rec)"\s*\n', "an MLF with no header", "An MLF must start with the line #!MLF!#"),
    (_MANY, r'File type = "ooTextFile', "one utterance's TextGrid", _EACH),
    (_MANY, r"Text: .*\nConf: ", "one utterance's transcript from LRS2 or LRS3", _EACH),
    (
        _MANY,
        r"\d+[.,]\d+\s+\d+[.,]\d+\s|0\s+\d{4,}\s|\d{3,}\s+(\d{4,})\s.*\n\1\s",
        "one utterance's timed labels",
        _EACH,
    ),
    (_MANY, rf"\S+ +\S*[^\d\s.]\S* +{_SECONDS} +{_SECONDS} *\n", "Kaldi's segments file", "Give the file named text"),
    (_MANY, rf"\S+\s+{_SECONDS}\s+{_SECONDS}\s+\S", "a list of ids, starts, ends and words", _CONVERT),
)


def refuse_other_layouts(path: Path, content: str | bytes, wanted: Wanted = "bytes") -> None:
    """Raise an error that says what the file seems to be, if it starts as a known layout other than ``wanted``."""
    opening = content[:_OPENING]
    opening = opening.lstrip() if isinstance(opening, str) else opening[:200].decode("latin-1")
    for start, advice in _refused_by(wanted):
        if start.match(opening):
            raise HtkwrapError(f"{path}: seems to be {advice}")


@cache
def _refused_by(wanted: Wanted) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(start), f"{name}. {remedy}.") for readers, start, name, remedy in _LAYOUTS if wanted in readers]
