"""What trained RBMs are used for."""
