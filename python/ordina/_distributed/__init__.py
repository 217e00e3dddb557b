"""`ordina.distributed`, built on the main API and the collectives of `torch.distributed`.

Each operation works on *rows*: a piece has any leading axes, which are the same on every rank, and its last axis is the
one that is sharded. `docs/internals/distributed.md` explains the algorithms.

===========  ===========================================================================================================
``team``     the ranks of one call: their collectives, and how they all raise if one does
``bits``     keys as integers, since collectives and indexing lack some dtypes
``split``    finds the key at a position of the whole sorted array
``sorts``    the sorts, and their gradient
``select``   top-k, the k-th item and quantiles, and their gradient
``unique``   the distinct items
===========  ===========================================================================================================
"""
