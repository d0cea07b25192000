"""Statistics, figures and the page. Reads only a run folder."""
