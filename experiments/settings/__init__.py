"""Typed settings, and the library objects that they describe."""
