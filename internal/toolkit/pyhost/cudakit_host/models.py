"""Builds the two models of a KernelBench problem, with equal weights."""

from __future__ import annotations

import sys
from typing import Any

from .errors import Refused

SEED = 42


def construct(kind: type, problem: Any) -> tuple[Any, Any]:
    """Returns a model, and the state of the random generator once it was made."""
    torch = sys.modules.get("torch")
    if torch:
        torch.manual_seed(SEED)
    arguments = problem.get_init_inputs() if hasattr(problem, "get_init_inputs") else []
    if torch:
        torch.manual_seed(SEED)
    try:
        return kind(*arguments), torch and torch.get_rng_state()
    except TypeError as error:
        if arguments or "__init__() missing" not in str(error):
            raise
        raise Refused(f"{error}; define get_init_inputs, or name an instance") from None


def build(kind: type, problem: Any) -> Any:
    """Makes a model from the problem's arguments.

    A solution that draws its weights as the problem does gets the same from the seed, even if it
    then transposes or scales them. One that draws them otherwise is given the problem's, by name.
    """
    model, state = construct(kind, problem)
    original = getattr(problem, "Model", kind)
    if kind is original or not hasattr(model, "state_dict") or not model.state_dict():
        return model
    reference, reference_state = construct(original, problem)
    theirs, ours = reference.state_dict(), model.state_dict()
    shared = [name for name in ours if name in theirs and ours[name].shape == theirs[name].shape]
    if not state.equal(reference_state) or shared != [name for name in theirs if name in shared]:
        model.load_state_dict({name: theirs[name] for name in shared}, strict=False)
    return model
