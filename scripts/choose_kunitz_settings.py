"""Scores settings for recipe=kunitz without the contact map: choose_kunitz_settings.py FOLDER 200,0.1 400,0.1 ...

Each pair is `hidden,l1_squared`. Validation sequences with a close relative in training reward a model for
remembering lineages, so only those without one count.
"""

import sys

import numpy as np

import rbmjax

SIMILAR_SHARE = 0.8


def main(folder: str, *pairs: str) -> None:
    data = rbmjax.data.kunitz(folder, row_weights="similarity", split="format_1").with_validation(0.1)
    assert data.valid is not None and data.valid_weights is not None
    is_remote = np.array([(data.train == row).mean(1).max() < SIMILAR_SHARE for row in data.valid])
    for pair in pairs:
        hidden, penalty = pair.split(",")
        rbm = rbmjax.train(
            data,
            int(hidden),
            hidden_units="drelu",
            sampler=rbmjax.Persistent(rbmjax.Gibbs(), k=3, chains=100),
            optimizer=rbmjax.Adam(0.003, l1_squared=float(penalty), penalty_ramp=0),
            step_limit=1,
        )
        rows, weights = data.valid[is_remote], data.valid_weights[is_remote]
        found = rbmjax.evaluate(rbm, rows, row_weights=weights, marginals=data.marginals, chains=64, max_steps=4000)
        score = f"{found.log_likelihood:.2f} ± {found.log_z_error:.2f}" + " (unreliable)" * (not found.reliable)
        print(f"hidden={hidden} l1_squared={penalty}: {score} on {len(rows)} sequences", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
