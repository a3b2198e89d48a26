"""Stored models and checkpoints."""
