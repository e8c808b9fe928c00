"""Documents as text, JSON and HTML, with charts. It knows nothing of fairness.

Matplotlib and Jinja2 are imported only when a picture or a page is asked for.
"""

from fairbound._render.cells import (
    Cell,
    Number,
    Span,
    amount,
    count,
    exact,
    fixed,
    number,
    p_value,
    percent,
    points,
    significant,
)
from fairbound._render.document import (
    Bullets,
    Document,
    Dot,
    DotChart,
    Element,
    Facts,
    LineChart,
    Panel,
    Paragraph,
    Scope,
    Section,
    Series,
    Table,
    Timeline,
    Tone,
    Track,
    Verdict,
)
from fairbound._render.prose import level, names, reading_order, series
from fairbound._render.result import INPUT_NOTE, Report
