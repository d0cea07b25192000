# "Finding phonemes" on speaker 1 of the GRID corpus (Cooke, Barker, Cunningham and Shao, 2006).
# Point the three paths at your copy, here or with --set.
study: viseme-sweep
seed: 1
corpus:
  speaker: s1
  features: ../../shared/data/grid-s1/features/{utterance}.htk
  transcripts: ../../shared/data/grid-s1/text
  dictionary: ../../shared/data/grid-s1/dictionary.txt
# At 25 frames a second, many phonemes are shorter than their three states.
features: {upsample: 2, normalise: mean, deltas: 2}
folds: {count: 10, test: partition}
model: {passes: 16}    # as many as visemes get, so that the comparison is fair
maps:
  sizes: all
  published: [lee, jeffers, neti, bozkurt]
