# The exact gradient, by enumeration. The smaller layer may have up to 20 units.
_target_: rbmjax.Exact
