"""One module or folder per command, whose `main` takes the composed settings and returns the summary."""
