"""From run folders to a verdict, tables and a page."""
