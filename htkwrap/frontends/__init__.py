"""Front ends: from a clip to its frames of features, and the transforms of those frames."""
