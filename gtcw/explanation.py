"""Shows a text with its colours, for a terminal or as one HTML page."""

import html
import re
from collections.abc import Iterator, Sequence

from gtcw.mark.painting import Paint
from gtcw.mark.verdict import Detection

# Controls and direction overrides, which could drive a terminal or disguise code.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ANSI = {"green": "\x1b[30;42m{}\x1b[0m", "red": "\x1b[97;41m{}\x1b[0m"}
_PLAIN = {"green": "[+{}]", "red": "[-{}]"}
_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em; color: #1b1f24; background: #fff }
pre { font: 14px/1.6 ui-monospace, monospace; tab-size: 4; white-space: pre-wrap }
.code { border-top: 1px solid #ccc; padding-top: 1em; color: #59636e }
.green { background: #b7efc5; color: #042b10 }
.red { background: #ffd1cf; color: #5c0a06; text-decoration: underline dotted }
"""


def _stretches(source: bytes, paints: Sequence[Paint]) -> Iterator[tuple[str, Paint | None]]:
    def shown(start: int, end: int | None) -> str:
        text = re.sub(r"\r\n?", "\n", source[start:end].decode(errors="replace"))
        return _UNSAFE.sub("\ufffd", text)

    offset = 0
    for paint in paints:
        yield shown(offset, paint.start), None
        yield shown(paint.start, paint.end), paint
        offset = paint.end
    yield shown(offset, None), None


def for_terminal(source: bytes, paints: Sequence[Paint], found: Detection, colour: bool) -> str:
    forms = _ANSI if colour else _PLAIN
    code = "".join(
        forms[paint.colour].format(text) if paint else text for text, paint in _stretches(source, paints)
    )
    legend = f"{forms['green'].format('green')} {forms['red'].format('red')} unscored"
    return f"{code.rstrip()}\n\n{legend}\n{found.describe()}"


def _span(markup: str, paint: Paint | None) -> str:
    if paint is None:
        return markup
    return f'<span class="{paint.colour}" title="{paint.green} of {paint.scored} green">{markup}</span>'


def as_html(name: str, source: bytes, paints: Sequence[Paint], found: Detection) -> str:
    code = "".join(_span(html.escape(text), paint) for text, paint in _stretches(source, paints))
    title = html.escape(name.encode(errors="replace").decode())
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>GTCW: {title}</title>
<style>{_STYLE}</style>
<h1>{title}</h1>
<pre>{html.escape(found.describe())}</pre>
<p><span class="green">green</span> <span class="red">red</span> unscored or repeated.
These colours help to forge or remove the mark: share this page only with those who hold the key.</p>
<pre class="code">{code}</pre>
</html>"""
