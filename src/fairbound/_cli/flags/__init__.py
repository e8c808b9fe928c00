"""Flags that several commands share. The fields of a dataclass become flags, and its docstring their help."""
