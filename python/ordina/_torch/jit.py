"""Calls that `torch.jit.trace` cannot record as they are.

It gives a program each size as a tensor, but freezes one that goes to an operator as a number, and it has no way to
record a list of flags. So such a call is recorded as one operator, ``_call``, which takes the tensors in a list and
the rest of the call as JSON. Saved traces hold that text.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass
class Number:
    """An argument whose value is read from a tensor, each time that the trace runs."""

    tensor: Tensor


def record(name: str, returns_one: bool, arguments: Sequence[Any]) -> Any:
    """Calls the operator ``name``, which returns one tensor or several."""
    if not any(isinstance(argument, (Number, list, tuple)) for argument in arguments):
        return getattr(torch.ops.ordina, name).default(*arguments)
    tensors: list[Tensor] = []

    def describe(argument: object) -> dict[str, object]:
        if isinstance(argument, torch.dtype):
            return {"dtype": str(argument).removeprefix("torch.")}
        if not isinstance(argument, (Tensor, Number)):
            raise TypeError(f"an argument is of type {type(argument).__name__}, which a trace cannot hold")
        tensors.append(argument.tensor if isinstance(argument, Number) else argument)
        return {"number" if isinstance(argument, Number) else "tensor": len(tensors) - 1}

    text = json.dumps([name, *arguments], default=describe)
    results = torch.ops.ordina._call.default(text, tensors)
    return results[0] if returns_one else results


def call(text: str, tensors: list[Tensor]) -> list[Tensor]:
    def restore(description: dict[str, Any]) -> object:
        [(kind, value)] = description.items()
        if kind == "dtype":
            return getattr(torch, value)
        return tensors[value].item() if kind == "number" else tensors[value]

    name, *arguments = json.loads(text, object_hook=restore)
    results = getattr(torch.ops.ordina, name).default(*arguments)
    return [results] if isinstance(results, Tensor) else list(results)
