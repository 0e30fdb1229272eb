"""The parts of the Slicer module for duct trees. No algorithm lives here."""
