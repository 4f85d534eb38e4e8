"""Which first words of names say the same thing.

A model that is sure of `i` gives `idx` and `length` much the same small chance, yet only one is harmless.
"""

from functools import cache

# A word may stand for any other on its line. Those after a bar are built-ins somewhere, and only give way.
_GROUPS = b"""
i idx index pos ix ind
j k idx pos
position pos idx index loc offset
result res out output ret ans answer rv
results res out output outputs collected
arr array items elements data values lst seq vals elems entries | list l
nums numbers values vals arr data lst
num number n value val
x val value item elem element v el entry
count cnt counter tally num total
total acc accum tot summed | sum
product prod acc
n size length count
s string text txt | str
sentence text phrase line
words tokens parts
word w token term
c ch char character letter sym symbol
chars characters letters symbols
digit d dig
cur curr current
prev previous last prior
nxt following upcoming | next
tmp temp t aux
max maximum largest highest biggest greatest top best
min minimum smallest lowest least
left low lo start begin l
right high hi end stop r
mid middle center pivot
first initial
last final
mean avg average
diff difference delta gap
dist distance d
freq frequency frequencies counts counter occurrences histogram tally
seen visited known encountered
unique distinct uniq
new updated fresh
sorted ordered
reversed rev reverse flipped
filtered kept selected remaining
merged combined joined
remainder rem rest
factor divisor div
binary bits bin
mapping lookup table dictionary dct d | dict
tup tpl pair record | tuple
matrix grid mat table
row line record
col column
key k
target goal wanted
limit bound threshold cutoff
stack stk pending
queue q pending
buf buffer
func fn f function callback
flag found ok
err error exc e ex
msg message
req request
resp response res
ctx context
cfg config conf settings
opts options
params parameters
src source
dst dest destination
path filepath fpath
dir directory folder
sb builder buf
radius r rad
height h
width w
"""
_LINES = [(line.replace(b"|", b"").split(), line.partition(b"|")[0].split()) for line in _GROUPS.splitlines()]
USUAL_NAMES = frozenset(word for words, _ in _LINES for word in words)


@cache
def _lines_of(word: bytes) -> list[list[bytes]]:
    return [others for words, others in _LINES if word in words]


def kin_of(word: bytes) -> list[bytes]:
    return [other for others in _lines_of(word) for other in others] if word in USUAL_NAMES else []


def usual_sense(word: bytes) -> list[bytes]:
    """The line that `word` starts, or its only one."""
    lines = _lines_of(word) if word in USUAL_NAMES else []
    return next((others for others in lines if others[0] == word or len(lines) == 1), [])
