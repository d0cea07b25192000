"""Model sets, their edits and files, and lexicons."""
