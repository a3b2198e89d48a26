"""`reproduce`: one module per published study."""
