"""The points between the scoreboard's rows. A sweep is a function from a device to points, and its name is its word."""

from . import groups, sorts

# Each with the word that selects its whole family.
ALL = [*(("sorts", sweep) for sweep in sorts.SWEEPS), *(("groups", sweep) for sweep in groups.SWEEPS)]
