"""The best model that a budget of seconds allows."""
