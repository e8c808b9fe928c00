"""Searching the multiplier: a convex problem steers, and the counted gap judges."""

from fairbound._search.certification import certify
from fairbound._search.goal import Goal
from fairbound._search.judging import Judged, Recount, judge
from fairbound._search.search import Search
