"""Model sets and their edits, lexicons, word networks and scoring."""
