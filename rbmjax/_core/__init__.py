"""Pytrees, random bits, arithmetic, devices and memory: nothing here knows what an RBM is."""
