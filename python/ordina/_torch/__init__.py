"""Ordina as PyTorch sees it: operators, gradients, tracing and `ordina.torch`.

`operations` has one module for each operation, which holds all of its rules. The other modules are their shared base,
and none of them imports `operations`. `aten` is built on it, and makes it the kernels of PyTorch's own operators. An
eager call without a gradient loads only `state` and `private`.

=============  =========================================================================================================
``private``    every private part of PyTorch that Ordina uses
``state``      whether a call is traced or needs a gradient
``arguments``  converts the main API's arguments to the types that an operator's schema can hold
``outputs``    ``out=``, where the extension module does not write it
``batching``   the rules for vmap
``jit``        the calls that `torch.jit.trace` cannot record as they are
``overrides``  presents a call to modes and tensor subclasses as PyTorch's own function
``sharding``   runs a call on the local pieces of DTensors, with a collective if they need one
``operators``  `define`, which registers an operator in ``torch.ops.ordina``
``gradients``  the rules for autograd
``routes``     `register`, which says what a function of the main API does with a gradient and under a tracer
``api``        the argument handling that the functions of `ordina.torch` share
=============  =========================================================================================================
"""

import torch

if torch.__version__ < "2.8.dev0":
    raise ImportError(f"PyTorch is at version {torch.__version__}, but Ordina needs 2.8 or later, and 2.9 to `install`")
