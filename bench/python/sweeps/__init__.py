"""The points between the scoreboard's rows. A sweep is a function from a device to points, and its name is its word."""

from . import groups, permutations, selections, shortcuts, sorts, tops

# Each with the word that selects its whole family.
_FAMILIES = {
    "sorts": sorts.SWEEPS,
    "groups": groups.SWEEPS,
    "permutations": permutations.SWEEPS,
    "tops": tops.SWEEPS,
    "selections": selections.SWEEPS,
    "shortcuts": shortcuts.SWEEPS,
}
ALL = [(word, sweep) for word, family in _FAMILIES.items() for sweep in family]
