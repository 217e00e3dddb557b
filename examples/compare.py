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
        our_time, their_time = _seconds(our_call, device), _seconds(their_call, device)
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


def _seconds(call: Call, device: str) -> float:
    """The time of one call among several in a row, as in a model's loop."""
    wait, calls = (torch.cuda.synchronize, CALLS) if device == "cuda" else (lambda: None, 1)
    samples = []
    for _ in range(5):
        wait()
        start = perf_counter()
        for _ in range(calls):
            call()
        wait()
        samples.append((perf_counter() - start) / calls)
    return statistics.median(samples)
