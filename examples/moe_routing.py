"""Mixture-of-experts routing with a backward pass. The same function runs on `ordina.torch` and on `torch`."""

from typing import Any

import torch
from torch import Tensor

from compare import compare, default_device

CHOSEN = 8


def route(library: Any, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The weights of each token's experts, and the order that gathers all those choices expert by expert."""
    scores, experts = library.topk(logits, CHOSEN)
    return scores.float().softmax(-1), library.argsort(experts.flatten().short(), stable=True)


def main(tokens: int = 65_536, experts: int = 256, device: str = default_device()) -> None:
    torch.manual_seed(0)
    logits = torch.randn(tokens, experts, device=device).bfloat16()
    # What the experts' outputs would send back.
    from_experts = torch.randn(tokens, CHOSEN, device=device)

    def step(function: Any) -> tuple[Tensor, Tensor, Tensor]:
        leaf = logits.detach().requires_grad_()
        weights, order = function(leaf)
        (gradient,) = torch.autograd.grad(weights, leaf, from_experts)
        return weights.detach(), order, gradient

    def by_stable_sort(logits: Tensor) -> tuple[Tensor, Tensor]:
        """bfloat16 scores often tie, and `torch.topk` does not say which it takes."""
        scores, chosen = (result[:, :CHOSEN] for result in torch.sort(logits, descending=True, stable=True))
        return scores.float().softmax(-1), chosen.flatten().argsort(stable=True)

    expected = step(by_stable_sort)
    print(f"Routing {tokens} tokens to {CHOSEN} of {experts} experts, forward and backward")
    compare(route, step, lambda found: torch.testing.assert_close(found, expected), device)


if __name__ == "__main__":
    main()
