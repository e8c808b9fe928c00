"""``python -m fairbound`` is the ``fairbound`` command."""

import sys

from fairbound._cli import run

if __name__ == "__main__":
    sys.exit(run())
