"""What a model keeps of its training rows, and how far other rows are from them."""

from fairbound._drift.batch_check import BatchCheck, warn_if_far
from fairbound._drift.distance import least_shifts, margin, shift
from fairbound._drift.profile import N_EDGES, N_SLOTS, Profile
from fairbound._drift.sampling import profile_of
