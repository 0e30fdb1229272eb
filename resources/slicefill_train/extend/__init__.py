"""Trains the network that carries a part beyond its last contour."""
