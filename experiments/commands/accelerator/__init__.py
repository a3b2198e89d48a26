"""`accelerator`: the first thing to run on a GPU or TPU."""
