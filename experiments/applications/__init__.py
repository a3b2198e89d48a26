"""The work of `inpaint`, `recommend` and `stack`."""
