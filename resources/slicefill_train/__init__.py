"""Training code for the networks that slicefill ships."""
