"""Check a sampler against enumeration, and measure its gradient and its mixing.

python -m experiments.audit sampler=hmc
python -m experiments.audit sampler=pt model=results/runs/RUN
python -m experiments.audit --config-dir my_conf sampler=mine
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.tools.auditing import AuditSettings, audit_sampler

    return audit_sampler(AuditSettings.parse(values))


def main() -> None:
    launch(task, "audit", __doc__)


if __name__ == "__main__":
    main()
