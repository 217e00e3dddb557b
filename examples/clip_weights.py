"""Clips each weight matrix of a model at two of its quantiles, as is done before quantising it.

A few outliers set a matrix's range, and so the size of the steps between its quantised values. This prints the error of
rounding to 4 bits with and without them. It needs safetensors, and huggingface_hub to fetch a model by its name.
"""

import argparse
from pathlib import Path
from time import perf_counter

import safetensors.torch
from torch import Tensor

import ordina
from compare import default_device

STEPS = 2**4 - 1


def weight_files(model: str) -> list[Path]:
    folder = Path(model)
    if not folder.is_dir():
        from huggingface_hub import snapshot_download

        folder = Path(snapshot_download(model, allow_patterns="*.safetensors"))
    if files := sorted(folder.glob("*.safetensors")):
        return files
    raise SystemExit(f"{model} has no .safetensors files")


def quantisation_error(weights: Tensor, low: float, high: float) -> float:
    """The relative error of rounding to evenly spaced values from ``low`` to ``high``."""
    weights, step = weights.float(), (high - low) / STEPS or 1
    rounded = ((weights - low) / step).round().clamp(0, STEPS) * step + low
    return float((rounded - weights).norm() / weights.norm())


def clip(name: str, weights: Tensor, share: float) -> Tensor:
    """Clips ``share`` of the weights at each end, and prints a line about it."""
    start = perf_counter()
    # `torch.quantile` would sort the matrix, and in 2.11 it refuses one of more than 2^24 items.
    least, low, high, greatest = ordina.quantile(weights, [0, share, 1 - share, 1]).tolist()
    milliseconds = 1000 * (perf_counter() - start)
    before, after = quantisation_error(weights, least, greatest), quantisation_error(weights, low, high)
    print(f"{name:44} {weights.numel():>11,} {low:8.3f} {high:8.3f} {milliseconds:7.2f} {before:7.1%} {after:7.1%}")
    return weights.clamp(low, high)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", nargs="?", default="distilbert/distilgpt2", help="a folder, or a name on the Hugging Face hub"
    )
    parser.add_argument("--share", type=float, default=0.001, help="of the weights, to clip at each end")
    parser.add_argument("--device", default=default_device())
    parser.add_argument("--out", type=Path, help="a new folder for the clipped weights")
    options = parser.parse_args(arguments)
    if not 0 <= options.share < 0.5:
        parser.error(f"--share is {options.share}, but it must be at least 0 and less than 0.5")
    if options.out and options.out.exists():
        parser.error(f"--out is {options.out}, which exists already")

    files = weight_files(options.model)
    print(f"{'matrix':44} {'items':>11} {'low':>8} {'high':>8} {'ms':>7} {'error':>7} {'clipped':>7}")
    for file in files:
        tensors = safetensors.torch.load_file(file, options.device)
        for name, weights in tensors.items():
            if weights.ndim == 2 and weights.is_floating_point():
                tensors[name] = clip(name, weights, options.share)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            safetensors.torch.save_file(tensors, options.out / file.name, metadata={"format": "pt"})


if __name__ == "__main__":
    main()
