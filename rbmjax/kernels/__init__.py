"""Markov kernels: each moves chains and leaves a given model invariant."""
