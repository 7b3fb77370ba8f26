"""Wald, a decision-analysis engine: what to believe, what to do, and what to find out first.

    model = wald.load("health-plan.wald")
    model.solve().best
    model.voi(about="survey").information["survey"].value

Each command is a function with its options as keywords: `wald plan design --aql 1%` is
`wald.plan.design(aql=0.01)`. Those that take a model are also its methods.
"""

from . import operations as _operations
from ._core import version as __version__
from .errors import Error, Status
from .models import Model, load
from .networks import Network
from .operations import *  # noqa: F403
from .policies import Bandit
from .results import Record, Result

__all__ = [
    "Bandit",
    "Error",
    "Model",
    "Network",
    "Record",
    "Result",
    "Status",
    "__version__",
    "load",
]
__all__ += _operations.__all__
