"""Samplers: each estimates the model's moments, ∇ log Z, for one training update."""
