"""The studies by name."""

from htkwrap.recipe.studies import PHONES, RECOGNITION, SWEEP, WORDS
from htkwrap.studies import isolated_words, recognition, segmented_phones, viseme_sweep

STUDIES = {
    SWEEP: viseme_sweep.STUDY,
    RECOGNITION: recognition.STUDY,
    WORDS: isolated_words.STUDY,
    PHONES: segmented_phones.STUDY,
}
