"""Pictures of the mouth, which need no landmarks and no tracking."""
