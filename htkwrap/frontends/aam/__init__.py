"""Video -> tracked mesh -> shape and appearance parameters."""
