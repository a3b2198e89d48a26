"""A command that began a run goes on with it, also after a default has changed."""

from experiments.outputs.console import say
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan, make_plan


def with_stored_defaults(plan: Plan) -> Plan:
    """`plan`, with the sampler and the step limit of its folder where the command names none.

    Without `out`, that is the folder which the command named before these defaults changed, if it exists.
    """
    asked = plan.settings
    has_limit = asked.invocation.sets("step_limit")
    if has_limit and asked.out is None:  # No earlier command had this key.
        return plan
    earlier = asked.changed(sampler=asked.earlier_sampler, step_limit=0)
    folder = RunFolder(earlier.folder)
    if not folder.config.exists():
        return plan
    stored = folder.read_config()
    adopted = asked.changed(
        sampler=earlier.sampler if stored.sampler["name"] == "pcd" else asked.sampler,
        step_limit=asked.step_limit if has_limit else stored.step_limit,
    )
    if adopted == asked:
        return plan
    say(f"Keeping the settings of {folder.path}: sampler={adopted.sampler['name']} step_limit={adopted.step_limit:g}.")
    return make_plan(adopted, plan.data)
