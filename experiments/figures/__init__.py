"""Figures. Each function returns a matplotlib figure and touches no global state."""
