"""Reads what the scoreboards print, and puts each row in plain words."""

import re
from dataclasses import dataclass

_PEERS = {"torch": "PyTorch", "numpy": "NumPy", "cupy": "CuPy", "jax": "JAX", "vqsort": "vqsort"}
# The inputs that need no remark are the plain random ones.
_PATTERNS = {
    "Uniform": "",
    "Normal": "",
    "random": "",
    "SparseBits": "few bits set",
    "Splats": "splatting",
    "copies4": "4 copies each",
    "appended1000": "1,000 appended",
    "pipe": "organ pipe",
    "eye": "identity",
    "logits": "",
    "chances": "",
}
# The name, the case, two times and the ratio.
_RUST_ROW = re.compile(r"^A\d+ +(\S+) +\S+ +\S+ +(\S+) ", re.MULTILINE)
# The name, the work, the dtype, the pattern, the shape, the notes, the times and the ratio. Sweeps have no bar.
_PYTHON_ROW = re.compile(r"^\w+ +(\w+) +(\w+) +(\S+) +([\dx]+) (.*?)ours (.*) [mu]s \| +(\S+)x bar", re.MULTILINE)


@dataclass(frozen=True)
class Table:
    language: str
    device: str
    is_gpu: bool
    peers: list[str]
    # Each row's description, and the fastest peer's time over Ordina's.
    rows: list[tuple[str, float]]
    is_selection: bool = False


def read(text: str) -> Table:
    """The output of one run of one table. It starts with the device's name, after any first calls."""
    if failure := re.search(r"^.*(FAILED|DIFFERENT).*$", text, re.MULTILINE):
        raise ValueError(f"a row failed: {failure[0]}")
    device = next((line for line in text.splitlines() if not line.startswith("first ")), "").partition(",")[0]
    device = re.sub(r"\((R|TM)\)| CPU @.*| \d+-Core Processor", "", device)
    # Only the CPU's rows set a number of threads.
    if threads := re.findall(r"threads=(\d+)", text):
        device += f", {max(map(int, threads))} threads"
    if rows := _RUST_ROW.findall(text):
        return Table("Rust", device, True, ["CUB"], [(_describe_case(case), float(ratio)) for case, ratio in rows])
    if rows := _PYTHON_ROW.findall(text):
        peers = [name for word, name in _PEERS.items() if any(f"| {word} " in row[5] for row in rows)]
        # Only the specialists are timed in microseconds.
        if " us | " in text:
            peers = ["the fastest specialist"]
        described = [(_describe_point(*row[:5]), float(row[6])) for row in rows]
        return Table("Python", device, not threads, peers, described, bool(re.search(r"^D\d+ ", text, re.MULTILINE)))
    raise ValueError("it has no row of a scoreboard")


def _count(text: str) -> str:
    """A number such as 4096 or 2^28, rounded if it is long."""
    number = 2 ** int(text[2:]) if text.startswith("2^") else int(text)
    for unit, letter in [(10**6, "M"), (10**3, "k")]:
        if number >= max(unit, 10**4):
            return f"{round(number / unit, 1 if number < 10 * unit else 0):,g}{letter}"
    return f"{number:,}"


def _pattern(name: str) -> str:
    if found := re.fullmatch(r"(below|hashed|zipf)\(?([\d^]+)\)?", name.lower()):
        words = {"below": "below {}", "hashed": "{} hashed ids", "zipf": "Zipf"}
        return words[found[1]].format(_count(found[2]))
    return _PATTERNS.get(name, name)


def _with_remarks(work: str, *remarks: str) -> str:
    return ", ".join(filter(None, [work, *remarks]))


def _describe_case(case: str) -> str:
    types, pattern, length, *options = case.split(",")
    key, _, value_bytes = types.partition("+")
    if "partition" in options:
        return f"partition {_count(length)} {key} three ways"
    work = f"sort {_count(length)} {key}" + f" + {value_bytes}-byte values" * bool(value_bytes)
    in_place, in_segments = "in place" * ("in-place" in options), "in segments" * ("segments=pareto" in options)
    return _with_remarks(work, _pattern(pattern), in_place, in_segments)


def _describe_point(work: str, dtype: str, pattern: str, shape: str, notes: str) -> str:
    *outer, length = map(_count, shape.split("x"))
    if not outer or outer == ["1"]:
        items = f"{length} {dtype}"
    elif (work, "axis0" in notes) in [("unique", False), ("both", True), ("median", True)]:
        items = f"{length} columns of {outer[0]} {dtype}"
    else:
        items = f"{outer[0]} rows of {length} {dtype}"
    k = _count(found[1]) if (found := re.search(r"k=(\d+)", notes)) else ""
    if "pareto" in notes:
        return f"top {k} of segments, against our argsort"
    works = {
        "sort": f"sort {items}",
        "argsort": f"argsort {items}",
        "both": f"sort {items} + indices",
        "topk": f"top {k} of {items}",
        "top_p": f"top-p of {items}",
        "kth": f"kth of {items}",
        "median": f"median of {items}",
        "quantile": f"{k} quantiles of {items}",
        "search": f"search {k} keys for {items}",
        "unique": f"unique of {items}",
        "lexsort": f"lexsort {length} records by {''.join(outer)} keys",
        "randperm": f"{outer[0]} permutations of {length}" if outer else f"permutation of {length}",
    }
    one_thread, host_time = "1 thread" * ("threads=1 " in notes), "host time" * ("host-time" in notes)
    return _with_remarks(works[work], _pattern(pattern), "unsorted" * ("unsorted" in notes), one_thread, host_time)
