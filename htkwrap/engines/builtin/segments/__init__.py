"""Training each model on its own segments: the mathematics of HInit and HRest."""
