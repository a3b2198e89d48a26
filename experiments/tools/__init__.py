"""The work behind `evaluate`, `sample` and `audit`."""
