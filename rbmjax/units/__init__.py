"""RBMs whose visible units are not free bits. Kernels move them as they move any other model."""
