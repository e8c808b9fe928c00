"""Reading a report's diagnostics in a test."""


def codes(result, *, blocking=False):
    """The codes of a report or of its JSON, in order. With ``blocking``, only those that block a pass."""
    return [each["code"] for each in _diagnostics(result) if each["blocks_pass"] or not blocking]


def diagnostic(result, code):
    """The values of the one diagnostic with this code."""
    (values,) = (each["values"] for each in _diagnostics(result) if each["code"] == code)
    return values


def _diagnostics(result):
    return (result if isinstance(result, dict) else result.to_dict())["diagnostics"]
