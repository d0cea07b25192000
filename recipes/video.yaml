# Word recognition from one speaker's clips, a sentence each. Paths are relative to this file.
# `htkwrap check` tells you what is missing or unmatched.
study: recognition                 # or viseme-sweep
corpus:
  video: clips/{utterance}.mp4     # with several speakers: clips/{speaker}/{utterance}.mp4
  # For pictures of the mouth alone, write crops in place of video; for sound alone, audio.
  # With no labelled frames, a run labels some itself. That needs the landmarks extra.
  # landmarks: landmarks           # images with .pts files, as from `htkwrap landmarks`; or landmarks/{speaker}
  transcripts: transcripts.txt     # a line a clip, such as "clip1 set blue now"; or an MLF
  dictionary: dictionary.txt       # BEEP, CMUdict, Britfone, or lines such as "BLUE b l uw"
folds: {count: 5, test: partition}
