"""The napari plugin. It reads layers, calls `slicefill.fill`, and shows the result."""
