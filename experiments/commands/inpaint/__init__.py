"""`inpaint`."""
