"""The error for a run that stops through no fault in the user's data or parameters."""


class RunError(RuntimeError):
    """A notebook did not run to its end. The message says where and why."""
