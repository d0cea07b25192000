"""The validated recipe: one module a section, and the loader."""
