# Word recognition from one speaker's clips, a sentence each. Paths are relative to this file.
# `htkwrap check` tells you what is missing or unmatched. The grid-best recipe has more settings that raise accuracy.
study: recognition                 # or viseme-sweep
seed: 1
corpus:
  video: clips/{utterance}.mp4     # with several speakers: clips/{speaker}/{utterance}.mp4
  landmarks: landmarks             # from `htkwrap landmarks clips --out landmarks`; or landmarks/{speaker}
  transcripts: transcripts.txt     # a line a clip, such as "clip1 set blue now"; or an MLF
  dictionary: dictionary.txt       # BEEP, CMUdict, Britfone, or lines such as "BLUE b l uw"
# At 25 or 30 frames a second, many phonemes are shorter than their three states. At 50 or more, use upsample: 1.
features: {upsample: 2, normalise: mean, deltas: 2}
folds: {count: 5, test: partition}
