"""Data frames, whose numbers and factors the core reads where they lie."""
