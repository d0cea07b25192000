# The three steps of "Finding phonemes" on a small synthetic corpus. It needs no files and no HTK.
study: viseme-sweep
preset: classic  # the HTK tutorial's settings, as in the paper
seed: 1
corpus:
  synthetic: {speakers: 2, sentences: 200, vocabulary: 400, dimensions: 20, sentence_length: 6}
folds: {count: 5, test: 20}
maps:
  sizes: [2, 3, 4, 6, 8, 10, 12, 14, 17, 20, 24, 28, 32, 36, 40]
  published: [lee]
