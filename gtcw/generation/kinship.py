"""Which first words of names say the same thing.

A model that is sure of `i` gives `idx` and `length` much the same small chance, yet only one is harmless.
"""

_GROUPS = b"""
i j k idx index
result res out output ret ans answer
arr array items elements data values lst
nums numbers values vals arr
num number n value
x val value item elem element v
count cnt counter num total
total sum acc
n size length
s string text txt
c ch char character letter
cur curr current
prev previous last
tmp temp
max maximum largest highest best
min minimum smallest lowest
left low lo start begin
right high hi end stop
mean avg average
freq frequency frequencies counts counter
seen visited
dict mapping lookup table
err error exc e
msg message
"""
_SYNONYMS = {(a, b) for line in _GROUPS.splitlines() for a in line.split() for b in line.split()}
_SHORTEST_ABBREVIATION = 3


def are_kin(own: bytes, other: bytes) -> bool:
    """Whether `other` is a usual synonym of `own`, or its start. Not the reverse: `str` is no `stream`."""
    shortens = len(other) >= _SHORTEST_ABBREVIATION and own.startswith(other) and own != other + b"s"
    return shortens or (own, other) in _SYNONYMS
