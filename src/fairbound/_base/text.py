"""How names and labels are compared."""


def tidied(value: object) -> str:
    """The value as text in lower case, with single spaces between its words and none around them."""
    return " ".join(str(value).casefold().split())
