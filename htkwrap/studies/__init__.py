"""One module an experiment: recipe -> jobs -> rows."""
