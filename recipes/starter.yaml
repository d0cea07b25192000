# Paths are relative to this file. `htkwrap check` tells you what is missing or unmatched.
study: viseme-sweep            # or recognition, isolated-words, segmented-phones
engine: builtin                # or htk
seed: 1
# Features, models and decoding are chosen for your corpus. `htkwrap check` says how.
corpus:
  # HTK, .npy, .mat or CSV files. Leave out {speaker} if there is one speaker.
  features: data/{speaker}/{utterance}.htk
  # For clips of video, start from `htkwrap init --like video`.
  transcripts: data/{speaker}/words.mlf    # an MLF, "id words" lines, or a pattern with {utterance}
  dictionary: dictionary.txt               # BEEP, CMUdict, Britfone, or lines such as "BLUE b l uw"
  # frame_rate: 25                         # for .npy, .mat and CSV
folds: {count: 10, test: 20}               # or test: partition, to test every utterance once
maps: {sizes: all}                         # or a list such as [2, 10, 20]; [] for phonemes alone
