"""Each sampler's colour and marker, the same in every figure. In grey, the markers tell them apart."""

import zlib

from experiments.figures import style

# Okabe and Ito's colours, then Paul Tol's muted set.
_LOOKS = {
    "cd": (style.ORANGE, "s"),
    "pcd": (style.BLUE, "o"),
    "fpcd": (style.SKY, "D"),
    "pt": (style.VERMILION, "^"),
    "hmc": (style.GREEN, "P"),
    "hmc_leapfrog": (style.PURPLE, "X"),
    "gibbs": ("#999933", "p"),
    "exact": ("#000000", "d"),
    "flip": ("#332288", "v"),
    "ptt": ("#882255", "<"),
    "pt_adaptive": ("#777777", ">"),
    "jump": ("#AA4499", "*"),
    "ucd": ("#8C510A", "x"),
    "langevin": ("#117733", "+"),
    "ptt_reservoir": ("#44AA99", "1"),
}
_SPARE_LOOKS = (("#CC6677", "2"), ("#B8A030", "3"), ("#6699CC", "4"), ("#661100", "h"), ("#225555", "8"))
COLOURS = {name: colour for name, (colour, _) in _LOOKS.items()}


def colour_and_marker(sampler: str) -> tuple[str, str]:
    return _LOOKS.get(sampler) or _SPARE_LOOKS[zlib.crc32(sampler.encode()) % len(_SPARE_LOOKS)]
