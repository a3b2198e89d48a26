"""Where results go: the terminal, folders, JSON, CSV and W&B."""
