"""One module a study, which reads as its paper's steps."""
