# "Finding phonemes" on speaker 1 of the GRID corpus (Cooke, Barker, Cunningham and Shao, 2006).
# Point the three paths at your copy, here or with --set.
study: viseme-sweep
seed: 1
corpus:
  speaker: s1
  features: ../../shared/data/grid-s1/features/{utterance}.htk
  transcripts: ../../shared/data/grid-s1/text
  dictionary: ../../shared/data/grid-s1/dictionary.txt
folds: {count: 10, test: partition}
maps:
  sizes: all
  published: [lee, jeffers, neti, bozkurt]
