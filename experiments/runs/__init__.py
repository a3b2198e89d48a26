"""One training job and its run folder."""
