"""The chart, from lines in the forms that the scoreboards print."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import chart
import scores

RUST = """Some GPU
                                              ours ms   CUB ms  ratio  copy scratch
A7  i64+8,Below(16777216),2^28                10.0000  40.0000   4.00   28%   1.02x  meets 2.5
A11 u32,Uniform,2^28,partition                 2.0000   0.5000   0.25   76%          MISSES 1.35 | one output 1.2
geometric mean 1.00
"""
PYTHON = """first    f32 (1000,) with indices, empty cache: 0.300 s limit 5 ok
Some GPU, kernels ready after 3.7 s
B12 both f32 random 64x8192 axis0   ours    1.0000 | torch    7.0000 | cupy   30.0000 ms |  7.00x bar 3 ok
B21 topk f32 random 256x131072 k=50 desc ours 1.0000 | torch 12.0000 | our sort 5.0000 ms | 12.00x bar 4 ok
lengths both f32 random 8x2   ours    1.0000 | torch    9.0000 ms |  9.00x
"""
CPU = """Some(R) Chip 8-Core Processor
C1  sort u32 random 10000000 threads=2   ours    1.0000 | numpy    3.0000 ms |  3.00x bar 2 ok
C1  sort u32 random 10000000 threads=1   ours    2.0000 | numpy    3.0000 ms |  1.50x bar 1.1 ok
"""
SELECTION = """Some GPU, kernels ready after 3.7 s
D13 median f32 random 64x4096 axis0   ours    1.0000 | cupy   13.0000 | our sort 2.0000 ms | 13.00x bar 12 ok
D15 search f32 random 4096 k=256   ours    1.0000 | torch    1.5000 ms |  1.50x bar 1.6 MISSED
D16 topk i32 random 4096 k=16 desc pareto10^6 ours    1.0000 | our sort    2.0000 ms |  2.00x bar 1.3 ok
scratch median f32 random 1x4096   cuda    0.5 MiB limit 16 ok
"""
SPECIALISTS = """Some GPU, kernels ready after 3.7 s
left out of D2 bf16: cub-batched: its process died
D2 topk bf16 logits 64x131072 k=50 unsorted desc ours 10.00 | sglang-paged 9.00 | torch 90.00 us |  0.90x bar 1.1 MISSED
D8 top_p f32 chances 64x131072  ours 50.00 | flashinfer-top_p 200.00 us |  4.00x bar 3 ok
"""


def test_reads_each_row() -> None:
    rows = [("sort 268M i64 + 8-byte values, below 17M", 4), ("partition 268M u32 three ways", 0.25)]
    assert scores.read(RUST) == scores.Table("Rust", "Some GPU", True, ["CUB"], rows)
    rows = [("sort 8,192 columns of 64 f32 + indices", 7), ("top 50 of 256 rows of 131k f32", 12)]
    assert scores.read(PYTHON) == scores.Table("Python", "Some GPU", True, ["PyTorch", "CuPy"], rows)
    rows = [("sort 10M u32", 3), ("sort 10M u32, 1 thread", 1.5)]
    assert scores.read(CPU) == scores.Table("Python", "Some Chip, 2 threads", False, ["NumPy"], rows)


def test_reads_the_selections() -> None:
    rows = [
        ("median of 4,096 columns of 64 f32", 13),
        ("search 256 keys for 4,096 f32", 1.5),
        ("top 16 of segments, against our argsort", 2),
    ]
    assert scores.read(SELECTION) == scores.Table("Python", "Some GPU", True, ["PyTorch", "CuPy"], rows, True)
    rows = [("top 50 of 64 rows of 131k bf16, unsorted", 0.9), ("top-p of 64 rows of 131k f32", 4)]
    assert scores.read(SPECIALISTS) == scores.Table("Python", "Some GPU", True, ["the fastest specialist"], rows, True)


@pytest.mark.parametrize("text", ["", RUST.replace("meets 2.5", "DIFFERENT"), PYTHON + "1 points FAILED"])
def test_refuses_a_run_that_went_wrong(text: str) -> None:
    with pytest.raises(ValueError, match="no row|a row failed"):
        scores.read(text)


def test_draws_the_same_picture_each_time(tmp_path: Path) -> None:
    first, second = tmp_path / "first.svg", tmp_path / "second.svg"
    for picture in first, second:
        chart.draw([scores.read(RUST), scores.read(PYTHON), scores.read(SPECIALISTS)], picture)
    assert first.read_bytes() == second.read_bytes()
    assert {
        "GPU, against the faster of PyTorch and CuPy",
        "GPU selection, against the fastest specialist",
        "From Rust, Some GPU. Geometric mean 1.0×",
        "partition 268M u32 three ways",
        "12.0×",
    } <= set(ElementTree.parse(first).getroot().itertext())
