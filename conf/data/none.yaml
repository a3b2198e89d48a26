# No data: for commands that can do without.
_target_: null
