"""Top-p sampling over a vocabulary of 152k tokens. The same function runs on `ordina.torch` and on `torch`."""

from typing import Any

import torch
from torch import Tensor

from compare import compare, default_device

TOP_P = 0.9


def sample(library: Any, logits: Tensor, draws: Tensor) -> Tensor:
    """A token for each row, from among the likeliest that together reach `TOP_P`. ``draws`` are uniform in [0, 1)."""
    chances, tokens = library.sort(logits.float().softmax(-1), dim=-1, descending=True, stable=True)
    mass = chances.cumsum(-1)
    kept_mass = mass.masked_fill(mass < TOP_P, 1).amin(-1, keepdim=True)
    rank = (mass < draws * kept_mass).sum(-1, keepdim=True)
    return tokens.gather(-1, rank)


def main(batch: int = 64, vocabulary: int = 152_064, device: str = default_device()) -> None:
    torch.manual_seed(0)
    logits = (3 * torch.randn(batch, vocabulary, device=device)).bfloat16()
    draws = torch.rand(batch, 1, device=device)

    sorted_logits, tokens = torch.sort(logits.double(), descending=True, stable=True)
    chances = sorted_logits.softmax(-1)
    mass = chances.cumsum(-1)
    target = draws * mass.gather(-1, (mass < TOP_P).sum(-1, keepdim=True))

    def check(found: Tensor) -> None:
        """Each token's share of the mass holds its draw, up to the rounding of a float32 sum."""
        rank = (tokens == found).int().argmax(-1, keepdim=True)
        end, chance = mass.gather(-1, rank), chances.gather(-1, rank)
        torch.testing.assert_close(target.clamp(end - chance, end), target, rtol=0, atol=1e-4)

    print(f"Top-p sampling from bfloat16 logits of shape ({batch}, {vocabulary})")
    compare(sample, lambda function: function(logits, draws), check, device)


if __name__ == "__main__":
    main()
