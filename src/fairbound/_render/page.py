"""A document as HTML: no script, and nothing to fetch."""

import itertools
import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from fairbound._render.charts import svg_panels
from fairbound._render.document import Chart, Document, DotChart, Timeline, visible
from fairbound._render.timeline import timeline_panels

_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}](?:[{_LETTERS}\\s\u200c-]*[{_LETTERS}])?")


def render_page(document: Document, *, whole: bool) -> str:
    """The document as a whole file, or as a fragment for a notebook, whose styles it leaves alone."""
    numbers = itertools.count()

    def panels(chart: Chart) -> list[Markup]:
        name = f"chart{next(numbers)}"
        drawn = timeline_panels(chart, name) if isinstance(chart, Timeline) else svg_panels(chart, name)
        return list(map(Markup, drawn))

    return _template().render(document=document, whole=whole, panels=panels)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("fairbound._render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": _text,
        "visible": visible,
        "kind": lambda element: type(element).__name__,
        "described": _described,
    }
    return environment.get_template("report.html")


def _text(text: object) -> Markup:
    """Escape text, and keep a name in Arabic or Hebrew from pulling the figures after it out of order."""
    return Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(escape(visible(str(text))))))


def _described(chart: Chart) -> str:
    what = (
        f"{chart.axis} of each group"
        if isinstance(chart, DotChart)
        else f"{chart.y_axis} against {chart.x_axis.lower()}"
    )
    return visible(f"Chart: {what}. The table beside it gives the values.")
