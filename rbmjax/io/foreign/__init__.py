"""Models that other libraries wrote, one layout to a file."""
