"""The engine: it makes the runs that a tuner requests, within the budget, and records them."""

from tunery.core.engine.engine import Engine
from tunery.core.runs import BudgetSpent, Request, Run, Trial

__all__ = ["BudgetSpent", "Engine", "Request", "Run", "Trial"]
