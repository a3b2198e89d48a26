"""Checks of samplers, and of models against data."""
