"""The vowels and consonants of BEEP, ARPAbet and the IPA, and the names that people give to silence."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from htkwrap.formats.labels import SILENCES

SILENCE = "sil"
"""The name of every silence among an utterance's timed phones."""


def _symbols(text: str) -> frozenset[str]:
    return frozenset(text.split())


VOWELS = _symbols("aa ae ah ao aw ax axr ax-h ay az ea eh er ey ia ih ix iy oh ow oy ua uh uw ux")
CONSONANTS = _symbols(
    "b ch d dh dx el em en eng f g h hh hv jh k l m n ng nx p q r s sh t th v w wh y z zh bcl dcl gcl kcl pcl tcl"
)
"""With ``VOWELS``, the symbols of BEEP and ARPAbet."""

_IPA_VOWELS = frozenset("aeiouyæøœɶɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵʉʊʌʏᵻᵿ")
_IPA_CONSONANTS = frozenset("bcdfghjklmnpqrstvwxzçðħŋɓɕɖɗɟɠɡɢɣɥɦɧɫɬɭɮɰɱɲɳɴɸɹɺɻɽɾʀʁʂʃʄʈʋʍʎʐʑʒʔʕʙʛʜʝʟʣʤʥʦʧʨβθχⱱ")
_PLAIN_PAIRS = _symbols("ts dz pf bv kx kp gb")
"""The IPA's consonants of two ASCII letters. Any other such pair is some other alphabet's symbol, or a slip."""
_IPA_AS_ARPABET = {
    symbol: nearest.split()
    for nearest, symbols in {
        "iy": "i", "ih": "ɪ ɨ ᵻ", "eh": "ɛ e", "ae": "æ a", "aa": "ɑ", "oh aa": "ɒ", "ao": "ɔ", "uh": "ʊ", "uw": "u ʉ",
        "ah": "ʌ ɐ", "ax ah": "ə", "er": "ɜ ɝ ɚ", "ey": "eɪ ej", "ay": "aɪ aj ʌɪ", "oy": "ɔɪ ɔj", "aw": "aʊ aw",
        "ow": "o oʊ ow əʊ əw", "ia": "ɪə", "ea": "ɛə eə", "ua": "ʊə", "ch": "tʃ ʧ", "jh": "dʒ ʤ", "sh": "ʃ", "zh": "ʒ",
        "th": "θ", "dh": "ð", "ng": "ŋ", "n": "ɲ", "m": "ɱ", "y": "j", "hh h": "h ɦ", "r": "ɹ ɻ", "l": "ɫ ʎ",
        "g": "ɡ ɟ", "k": "c", "t": "ʈ", "d": "ɖ", "dx d": "ɾ", "q": "ʔ", "wh w": "ʍ", "v": "ʋ",
    }.items()
    for symbol in symbols.split()
}  # fmt: skip
_STRESS = str.maketrans("", "", "ˈˌ")


def classify(
    phonemes: Collection[str], vowels: Collection[str] = (), consonants: Collection[str] = ()
) -> dict[str, bool | None]:
    """``is_vowel`` for each phoneme of one set, unless it is declared in ``vowels`` or ``consonants``."""
    declared = dict.fromkeys(vowels, True) | dict.fromkeys(consonants, False)
    # The IPA writes ARPAbet's y as j, and its own y is a vowel.
    own: dict[str, bool | None] = {"y": True} if "j" in phonemes and not "".join(phonemes).isascii() else {}
    if not is_arpabet(phonemes):  # SAMPA's V, Q, Y and y are vowels, and ARPAbet's are consonants.
        own = {name: None for name in phonemes if name.isascii() and (name != name.lower() or name == "y")} | own
    return {phoneme: declared.get(phoneme, own.get(phoneme, is_vowel(phoneme))) for phoneme in phonemes}


def is_arpabet(symbols: Iterable[str]) -> bool:
    """Whether a set's letter case means nothing, so that its symbols may be looked up as ARPAbet's or BEEP's."""
    plain = {without_stress(symbol) for symbol in symbols if symbol.lower() not in SILENCES}
    vowels = len({name.lower() for name in plain} & VOWELS)
    foreign = {name for name in plain if name.lower() not in VOWELS | CONSONANTS}
    if any(name != name.lower() for name in plain) and any(name != name.upper() for name in plain):
        return vowels > max(len(foreign), 1) or not (foreign or len({*map(str.lower, plain)}) < len(plain))
    return vowels > 0 or not any(re.search(r"[@{:]|^[aeiouAEIOU]$", name) for name in foreign)


def is_ipa(symbols: Collection[str]) -> bool:
    return not "".join(map(without_stress, symbols)).isascii() and sum(name in VOWELS for name in symbols) < 2


def as_arpabet(symbol: str) -> list[str]:
    """The symbols of ARPAbet and BEEP that are nearest to one of the IPA, best first. Diacritics don't count."""
    bare = _without_diacritics(symbol.replace("ç", "h")).replace(":", "")
    return _IPA_AS_ARPABET.get(bare, [bare] if bare in CONSONANTS - {"q", "y"} else [])


def is_vowel(phoneme: str) -> bool | None:
    """True for a known vowel, False for a known consonant, otherwise None. Case and stress don't matter."""
    plain = without_stress(phoneme).lower()
    if plain in VOWELS or plain in CONSONANTS:
        return plain in VOWELS
    if re.fullmatch("[b-df-hj-np-tv-z]{2,}", phoneme):
        return False if phoneme in _PLAIN_PAIRS else None
    letters = _without_diacritics(phoneme).removesuffix(":")
    if 1 <= len(letters) <= 3 and letters[0] in _IPA_VOWELS and _IPA_VOWELS.union("jwɹ").issuperset(letters):
        return True
    return False if 1 <= len(letters) <= 2 and _IPA_CONSONANTS.issuperset(letters) else None


def _without_diacritics(symbol: str) -> str:
    """An IPA symbol's letters alone. Its diacritics and length marks don't change its class."""
    decomposed = unicodedata.normalize("NFD", symbol)
    return "".join(letter for letter in decomposed if unicodedata.category(letter) not in ("Lm", "Mn", "Sk"))


def without_stress(phoneme: str) -> str:
    """``AH0`` as ``AH``, ``ˈæ`` as ``æ``."""
    if phoneme.endswith(("0", "1", "2")) and phoneme[:-1].lower() in VOWELS:
        return phoneme[:-1]
    return phoneme.translate(_STRESS)


def plain_symbols(symbols: Iterable[str], keep: Collection[str] = ()) -> dict[str, str]:
    """Each of one source's symbols without stress and, if the source is in ARPAbet's capitals, in lower case.

    Other phone sets keep their case, for SAMPA's ``S`` is not its ``s``. Those in ``keep`` stay as they are.
    """
    plain = {symbol: without_stress(symbol) for symbol in symbols}
    if is_arpabet(plain) and any(name.lower() in VOWELS and not name.islower() for name in plain.values()):
        known = VOWELS | CONSONANTS
        plain = {symbol: name.lower() if name.lower() in known else name for symbol, name in plain.items()}
    return {symbol: symbol if symbol in keep else name for symbol, name in plain.items()}
