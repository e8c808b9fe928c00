"""One summary, rendered as text, JSON and HTML.

`figures` turns tallies into numbers. A result words those numbers as a `document.Document` and hands both
to `result.Report`, which renders them. Matplotlib and Jinja2 are imported only when a picture or a page is
asked for.
"""
