"""Rows of which some cells are unknown: those cells given the others, and the likelihood of the others."""
