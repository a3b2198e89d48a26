"""Signs that a training is going wrong."""

from rbmjax.errors import Message
from rbmjax.training.monitor import Monitor, Point

_FALL_SHARE = 0.02


def training_warnings(monitor: Monitor, history: list[Point], final: float | None) -> list[Message]:
    """`final` is the last model's likelihood on the rows behind the curves, if it is known."""
    found, split = [], monitor.split
    curve = [(point.update, value) for point in history if (value := point.log_likelihood(split)) is not None]
    label = "likelihood" if curve else "pseudo-likelihood"
    if fall := describe_fall(curve or [(point.update, point.pseudo_log_likelihood) for point in history]):
        found.append(f"The {split} {label} {fall}. Try a lower ``lr``, a larger ``k`` or fewer ``updates``.")
    baseline = monitor.independent_log_likelihood()
    if final is not None and final < (1 + _FALL_SHARE) * baseline:
        found.append(f"The likelihood fell below that of independent units ({baseline:.2f}), so training did harm.")
    return list(map(Message, found))


def describe_fall(curve: list[tuple[int, float]]) -> str | None:
    """Words for a curve whose whole last quarter lies clearly below its peak."""
    if len(curve) < 3:
        return None
    peak_update, peak = max(curve, key=lambda point: point[1])
    if max(value for _, value in curve[-max(2, len(curve) // 4) :]) >= peak - _FALL_SHARE * abs(peak):
        return None
    return f"fell from {peak:.2f} at update {peak_update} to {curve[-1][1]:.2f}"
