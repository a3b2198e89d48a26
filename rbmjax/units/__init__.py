"""The kinds of unit that a layer of a model may have, one to a file."""
