"""`reproduce`: one module per published design."""
