"""Top-p sampling over a vocabulary of 152k tokens: with `ordina.top_p`, and with the sort that PyTorch needs."""

from typing import Any

import torch
from torch import Tensor

import ordina
from compare import compare, default_device

TOP_P = 0.9


def top_p_by_sort(chances: Tensor) -> Tensor:
    ordered, tokens = torch.sort(chances, descending=True, stable=True)
    is_kept = ordered.cumsum(-1) - ordered < TOP_P
    return torch.zeros_like(is_kept).scatter(-1, tokens, is_kept)


def sample(library: Any, logits: Tensor, noise: Tensor) -> Tensor:
    """A token for each row, from among the likeliest that together reach `TOP_P`.

    Each token wins in proportion to its chance, since ``noise`` is exponential.
    """
    chances = logits.float().softmax(-1)
    is_kept = top_p_by_sort(chances) if library is torch else ordina.top_p(chances, TOP_P)
    return (chances * is_kept / noise).argmax(-1)


def main(batch: int = 64, vocabulary: int = 152_064, device: str = default_device()) -> None:
    torch.manual_seed(0)
    logits = (3 * torch.randn(batch, vocabulary, device=device)).bfloat16()
    noise = torch.empty(batch, vocabulary, device=device).exponential_()

    chances = logits.double().softmax(-1)
    expected = (chances * top_p_by_sort(chances) / noise).argmax(-1)
    print(f"Top-p sampling from bfloat16 logits of shape ({batch}, {vocabulary})")
    compare(
        sample,
        lambda function: function(logits, noise),
        lambda found: torch.testing.assert_close(found, expected),
        device,
    )


if __name__ == "__main__":
    main()
