"""How a table becomes the rows of a model, and how rows become a table again."""
