"""The learners that minimise a convex loss over fixed features: `Linear` and `Kernel`."""
