"""log Z, the likelihood, and the cheap figures that stand in for it."""
