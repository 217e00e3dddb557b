"""What the examples share: running a step eager, compiled and as a CUDA graph, with Ordina and with PyTorch."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import torch

import ordina.torch

Call = Callable[[], Any]
CALLS = 20
TURNS = 15


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def compare(
    function: Callable[..., Any], step: Callable[[Callable[..., Any]], Any], check: Callable[[Any], None], device: str
) -> None:
    """Checks Ordina's result in each mode, and prints both times.

    ``function`` takes the library first, and is what gets compiled. ``step`` calls it with the other arguments.
    """
    if device == "cuda":
        print(torch.cuda.get_device_name())
    else:
        print("On the CPU: compiling generates no code here, and there are no CUDA graphs.")
    ours, theirs = (_modes(function, library, step, device) for library in (ordina.torch, torch))
    for (mode, our_call), (_, their_call) in zip(ours, theirs, strict=True):
        check(our_call())
        our_time, their_time = _seconds([our_call, their_call], device)
        times = f"Ordina {our_time * 1e6:9.1f} us | PyTorch {their_time * 1e6:9.1f} us"
        print(f"{mode:8} {times} | {their_time / our_time:.2f}x", flush=True)


def _modes(function: Any, library: Any, step: Callable[[Any], Any], device: str) -> Iterator[tuple[str, Call]]:
    eager = partial(step, partial(function, library))
    yield "eager", eager
    compiled = torch.compile(function, fullgraph=True, backend="inductor" if device == "cuda" else "aot_eager")
    yield "compiled", partial(step, partial(compiled, library))
    if device == "cuda":
        yield "graph", _captured(eager)


def _captured(call: Call) -> Call:
    """``call`` must have run before, so that nothing is loaded under capture."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()

    def replay() -> Any:
        graph.replay()
        return result

    return replay


def _seconds(calls: list[Call], device: str) -> list[float]:
    """The time of each call among several in a row, as in a model's loop. They take turns, as a host's speed drifts."""
    wait, repeats, turns = (torch.cuda.synchronize, CALLS, TURNS) if device == "cuda" else (lambda: None, 1, 5)

    def sample(call: Call) -> float:
        wait()
        start = perf_counter()
        for _ in range(repeats):
            call()
        wait()
        return (perf_counter() - start) / repeats

    # Handing a backward pass to autograd's thread can take longer than a whole step. A model pays that once for all
    # its layers, so it is left out for both libraries.
    with torch.autograd.set_multithreading_enabled(False):
        samples = [[sample(call) for call in calls] for _ in range(turns)]
    return [statistics.median(own) for own in zip(*samples, strict=True)]
