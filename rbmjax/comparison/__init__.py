"""From the scores of several seeds to a verdict."""
