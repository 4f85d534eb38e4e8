"""`gtcw.detect`: one test of one whole text."""

from gtcw.mark.evidence import weigh
from gtcw.mark.keys import Key
from gtcw.mark.sites import read_sites
from gtcw.mark.verdict import DEFAULT_ALPHA, Detection


def detect(text: str, *, key: Key, lang: str, alpha: float = DEFAULT_ALPHA) -> Detection:
    """Test `text` for the mark of `key`. The verdict is `marked` if the p-value is below `alpha`."""
    return weigh(read_sites(text.removeprefix("\ufeff").encode(errors="replace"), lang), key, alpha)
