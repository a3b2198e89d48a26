"""C++ kernels for binary units on a CPU, and the choice between them and JAX."""
