"""Training for `deep` (docs/training.md)."""
