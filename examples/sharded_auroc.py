"""Computes the exact AUROC of scores that are sharded over the ranks, without gathering them.

Run it with `torchrun --nproc-per-node 4 examples/sharded_auroc.py`. It uses a GPU for each rank if there are enough,
and otherwise the CPU.
"""

import os

import torch
import torch.distributed as dist

import ordina.distributed


def auroc(scores: torch.Tensor, is_positive: torch.Tensor) -> float:
    """The chance that a positive outscores a negative, where a tie counts as half.

    Both stable sorts leave ties in input order. So an item's position in the ascending one, less that in the descending
    one, is the number of items below it less the number above. Summed over the positives, their own pairs cancel.
    """
    sums = torch.zeros(3, dtype=torch.int64, device=scores.device)
    lengths = sums.new_zeros(dist.get_world_size())
    dist.all_gather_into_tensor(lengths, sums.new_tensor([len(scores)]))
    positions = lengths[: dist.get_rank()].sum() + torch.arange(len(scores), device=scores.device)
    for sign in (1, -1):
        labels = ordina.distributed.sort_pairs(scores, is_positive, descending=sign < 0).values
        sums[0] += sign * positions[labels].sum()
    sums[1], sums[2] = is_positive.sum(), (~is_positive).sum()
    dist.all_reduce(sums)
    lead, positives, negatives = sums.tolist()
    return float((positives * negatives + lead) / (2 * positives * negatives))


def shard(rank: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Made-up scores and labels. Half-precision scores have many ties, and each rank has another number of them."""
    generator = torch.Generator().manual_seed(rank)
    is_positive = torch.rand(250_000 * (rank + 1), generator=generator) < 0.1
    return (torch.randn(len(is_positive), generator=generator) + is_positive).half(), is_positive


def auroc_on_one_device(scores: torch.Tensor, is_positive: torch.Tensor) -> float:
    positives, negatives = scores[is_positive].float(), scores[~is_positive].float().sort().values
    twice_won = sum(int(torch.searchsorted(negatives, positives, right=right).sum()) for right in (False, True))
    return twice_won / (2 * len(positives) * len(negatives))


def main() -> None:
    has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_gpus else torch.device("cpu")
    if has_gpus:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if has_gpus else "gloo", device_id=device if has_gpus else None)
    scores, is_positive = shard(dist.get_rank())
    found = auroc(scores.to(device), is_positive.to(device))
    if dist.get_rank() == 0:
        scores, is_positive = map(torch.cat, zip(*map(shard, range(dist.get_world_size())), strict=True))
        assert found == auroc_on_one_device(scores, is_positive)
        print(f"The AUROC of {len(scores):,} scores on {dist.get_world_size()} ranks is {found:.12f}, as on one.")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
