"""What PyTorch needs to see of a call. A call that needs neither a gradient nor tracing goes past all of it.

=============  =========================================================================================================
``functions``  the functions of `ordina.torch`
``tracked``    stands in for the extension module when an argument has a gradient. It needs no dispatcher.
``traced``     stands in for it under torch.compile, vmap and the like, by calling the operators
``symbolic``   stands in for it under torch.fx.symbolic_trace. Of the three, that with most ``DEMAND`` takes a call.
``watchers``   shows a call to modes and tensor subclasses as PyTorch's own function
``jit``        the calls that torch.jit.trace cannot record as they are
``private``    every private part of PyTorch that Ordina uses
``operators``  registers ``torch.ops.ordina``, from the next four
``kernels``    the extension's functions, with arguments that a schema can hold
``fakes``      the results' shapes and types
``gradients``  the rules for autograd
``batching``   the rules for vmap
``axes``       ``axis``, where the extension does not see it first
``outputs``    ``out=``, where the extension does not write it
=============  =========================================================================================================
"""
