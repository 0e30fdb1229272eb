"""Fits the rule by which the planner joins contours (docs/planning.md)."""
