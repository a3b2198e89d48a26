"""From a command line to validated settings, and from errors to one-line messages."""
