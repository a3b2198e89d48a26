"""Run by test_devices.py in a process of its own, since devices must be simulated before JAX starts."""

import json
import sys

import numpy as np

import rbmjax
from rbmjax._core.rows import column_means
from rbmjax.diagnostics.small_models import random_model
from rbmjax.training.loop import TrainingLoop
from tests.helpers import SAMPLERS, random_bits, random_rbm
from tests.unit_oracle import flat

HIDDEN_UNITS = {"categorical": "drelu", "gaussian": "binary"}


def compared(trainer, rows, start):
    one, eight = (TrainingLoop(trainer, rows, start, 0, devices) for devices in (1, 8))
    for loop in (one, eight):
        list(loop.chunks_until(3))
    return {
        "difference": float(np.abs(flat(one.state.rbm) - flat(eight.state.rbm)).max()),
        "moved": float(np.abs(one.state.rbm.W - start.W).max()),
        "is_split": f"13,{start.visible}]" in eight._advance.as_text(),
    }


if __name__ == "__main__":
    rows, start, report = random_bits(0, 150, 9), random_rbm(0, 9, 6), {}
    names = set(sys.argv[1:])
    for name in names & SAMPLERS.keys():
        sampler = SAMPLERS[name]
        trainer = rbmjax.Trainer(sampler, column_means(rows), rbmjax.SGD(0.5))
        one, eight = (TrainingLoop(trainer, rows, start, 0, devices) for devices in (1, 8))
        for loop in (one, eight):
            list(loop.chunks_until(3))
        # No default number of chains divides by eight, so each device holds a padded share.
        share = -(-(getattr(sampler, "chains", None) or trainer.batch) // 8)
        report[name] = {
            "difference": max(
                float(np.abs(getattr(one.state.rbm, x) - getattr(eight.state.rbm, x)).max()) for x in "Wbc"
            ),
            "moved": float(np.abs(one.state.rbm.W - start.W).max()),
            "is_split": f"{share},9]" in eight._advance.as_text(),
        }
    for visible in names & HIDDEN_UNITS.keys():
        start = random_model(visible, HIDDEN_UNITS[visible], 1.0)
        rows = rbmjax.sample(start, chains=150)
        trainer = rbmjax.Trainer(SAMPLERS["pcd"], start.visible_units.feature_means(rows), rbmjax.SGD(0.5))
        report[visible] = compared(trainer, rows, start)
    if "missing" in names:
        start = random_model("categorical", "binary", 1.0)
        rows = np.where(random_bits(0, 150, 4, 0.3), np.nan, rbmjax.sample(start, chains=150)).astype(np.float32)
        means = start.visible_units.feature_means(rows)
        trainer = rbmjax.Trainer(SAMPLERS["pcd"], means, rbmjax.SGD(0.5), missing=np.isnan(rows))
        report["missing"] = compared(trainer, rows, start)
    print(json.dumps(report))
