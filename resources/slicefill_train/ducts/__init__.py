"""The W-shaped Net, which generates the slices between real ones and segments them all."""
