# Paths are relative to this file. `htkwrap check` tells you what is missing or unmatched.
study: viseme-sweep            # or recognition, isolated-words, segmented-phones
engine: builtin                # or htk
seed: 1
corpus:
  # HTK, .npy, .mat or CSV files. Leave out {speaker} if there is one speaker.
  features: data/{speaker}/{utterance}.htk
  # For clips of video, start from `htkwrap init --like video`.
  transcripts: data/{speaker}/words.mlf    # an MLF, "id words" lines, or a pattern with {utterance}
  dictionary: dictionary.txt               # BEEP, CMUdict, Britfone, or lines such as "BLUE b l uw"
  # frame_rate: 25                         # for .npy, .mat and CSV
# For video at 25 frames a second, try {upsample: 2, normalise: mean, deltas: 2}.
features: {upsample: 1, normalise: none, deltas: 0}
folds: {count: 10, test: 20}               # or test: partition, to test every utterance once
model: {states: 3, mixtures: 5}
maps: {sizes: all}                         # or a list such as [2, 10, 20]; [] for phonemes alone
