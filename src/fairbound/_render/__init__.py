"""Documents as text, JSON and HTML, with charts. It knows nothing of fairness.

Matplotlib and Jinja2 are imported only when a picture or a page is asked for.
"""

from fairbound._render.document import (
    Block,
    Bullets,
    Document,
    Dot,
    DotChart,
    Facts,
    LineChart,
    Noted,
    Paragraph,
    Section,
    Series,
    Span,
    Table,
    Tone,
    Verdict,
)
from fairbound._render.prose import count, inline, names, number, percent, reading_order, series, span
from fairbound._render.result import Report
