"""One module for each operation. Importing it registers everything that PyTorch needs to know about the operation.

A module has these parts, in this order:

1. Its operators, made by `operators.define` from a kernel, a fake, and rules for autograd and vmap.
2. What the main API does under a tracer and with a gradient, given to `routes.register`.
3. Its functions in `ordina.torch`, if PyTorch has the operation too.

Such a module also keeps PyTorch's own function from the time of import, since a program may go on to put Ordina's in
its place.
"""

from ..routes import Autograd, Symbolic, Traced
from . import kth, lexsort, median, partition, quantile, random, search, segmented, sort, top_p, topk, unique

__all__ = [
    "Autograd",
    "Symbolic",
    "Traced",
    "kth",
    "lexsort",
    "median",
    "partition",
    "quantile",
    "random",
    "search",
    "segmented",
    "sort",
    "top_p",
    "topk",
    "unique",
]
