"""`search`: the best model in a given time."""
