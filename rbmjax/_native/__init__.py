"""The table of operations, the choice between it and JAX, and its C++ routines for a CPU."""
