"""Other libraries, each by its fastest route: float32, plain SGD, 100 rows and 100 chains."""

import importlib.util
import logging
import types
from collections.abc import Callable

import numpy as np

from experiments.commands.benchmark.cases import BATCH, LEARNING_RATE, Case

Work = Callable[[int], None]
PACKAGES = {"sklearn": "scikit-learn", "rbms": "rbms", "learnergy": "learnergy"}


def obstacle_to(case: Case) -> str | None:
    if case.library in PACKAGES and importlib.util.find_spec(case.library) is None:
        return "missing"
    return "only k = 1" if case.library == "sklearn" and case.k != 1 else None


def _passes(count: int, rows: int) -> list[int]:
    """The rows of each pass over the data that `count` updates need."""
    whole, rest = divmod(count * BATCH, rows)
    return [rows] * whole + [rest] * bool(rest)


def sklearn(case: Case, rows: np.ndarray, use_gpu: bool) -> Work:
    """PCD-1, on the CPU only."""
    from sklearn.neural_network import BernoulliRBM

    model = BernoulliRBM(case.hidden, learning_rate=LEARNING_RATE, batch_size=BATCH, random_state=0)
    generator = np.random.RandomState(0)

    def work(count: int) -> None:
        # The loop of `fit`, which itself would check the data and draw new weights at each timing.
        for size in _passes(count, len(rows)):
            for start in range(0, size, BATCH):
                model._fit(rows[start : start + BATCH], generator)

    model.set_params(n_iter=1).fit(rows[:BATCH])
    return work


def rbms(case: Case, rows: np.ndarray, use_gpu: bool) -> Work:
    """PCD-k, uncentered. This is the inner loop of its trainer, without the trainer's file writes."""
    import torch
    from rbms.bernoulli_bernoulli.classes import BBRBM
    from rbms.potts_bernoulli.classes import PBRBM

    device = torch.device("cuda" if use_gpu and torch.cuda.is_available() else "cpu")
    data, weights = torch.from_numpy(rows).to(device), torch.ones(BATCH, device=device)
    model = (PBRBM if case.values else BBRBM).init_parameters(
        case.hidden, types.SimpleNamespace(data=data), device, torch.float32
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=LEARNING_RATE, maximize=True)
    chains = model.init_chains(BATCH)
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)

    def work(count: int) -> None:
        nonlocal chains
        with torch.no_grad():
            for _ in range(count):
                batch = model.init_chains(
                    BATCH, weights=weights, start_v=data[torch.randint(len(data), (BATCH,), device=device)]
                )
                chains = model.sample_state(chains, case.k)
                model.compute_gradient(batch, chains, centered=False)
                optimizer.step()
        float(model.hbias[0])  # Waits for a GPU.

    return work


def learnergy(case: Case, rows: np.ndarray, use_gpu: bool) -> Work:
    """CD-k through `fit`, which always computes its metrics too."""
    import torch
    from learnergy.models.bernoulli import RBM

    logging.disable(logging.INFO)
    model = RBM(rows.shape[1], case.hidden, case.k, LEARNING_RATE, use_gpu=use_gpu)
    data = torch.from_numpy(rows)

    def work(count: int) -> None:
        for size in _passes(count, len(rows)):
            model.fit(torch.utils.data.TensorDataset(data[:size], torch.zeros(size)), BATCH, epochs=1)

    return work
