"""The pure update, the host's loop around it, and `fit`."""
