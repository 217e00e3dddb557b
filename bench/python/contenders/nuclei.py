"""`top_p`. The peers have none, so their users sort and take running sums.

Rounded sums may end a nucleus an item sooner or later, so ours is checked against sums in float64, not the peers'.
"""

from typing import Any

import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, as_tensor, our_view, view_in

P = 0.9
# What `top_p` promises, as a share of the sum.
OUR_ERROR = 2**-20


def check(point: Point, weights: torch.Tensor, mask: torch.Tensor, error: float = OUR_ERROR) -> None:
    """Raises unless ``mask`` marks a prefix of the stable sort that reaches `P`, give or take ``error``."""
    ordered, order = weights.sort(descending=True, stable=True)
    sums = ordered[..., : point.k or None].double().cumsum(-1)
    least, most = ((sums < share * sums[..., -1:]).sum(-1, keepdim=True) + 1 for share in (P - error, P + error))
    counts = mask.sum(-1, keepdim=True)
    prefix = torch.arange(mask.shape[-1], device=mask.device) < counts
    if not (torch.equal(mask.gather(-1, order), prefix) and torch.equal(counts, counts.clamp(least, most))):
        raise ValueError("WRONG: the mask is not the nucleus")


def ours(point: Point, data: Input) -> Entry:
    weights, k = our_view(point, data.keys), point.k or None

    def read(mask: Any) -> Results:
        check(point, data.keys, as_tensor(mask))
        return {}

    return Entry(lambda: ordina.top_p(weights, P, k=k), read)


def with_torch(point: Point, data: Input) -> Entry:
    x = data.keys

    def call() -> torch.Tensor:
        ordered, order = x.topk(point.k) if point.k else x.sort(descending=True)
        sums = ordered.cumsum(-1, dtype=torch.float32)
        return torch.zeros_like(x, dtype=torch.bool).scatter_(-1, order, sums - ordered < P * sums[..., -1:])

    return Entry(call, lambda mask: {})


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    """These are spared ties: they keep all that is as great as the nucleus's last weight, so they sort no indices."""
    x = view_in(library, point, data.keys)

    def call() -> Any:
        ordered = library.sort(x)[..., ::-1][..., : point.k or None]
        sums = ordered.cumsum(-1)
        return x >= library.take_along_axis(ordered, (sums < P * sums[..., -1:]).sum(-1, keepdims=True), -1)

    return Entry(call, lambda mask: {})
