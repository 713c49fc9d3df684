"""Data types that every other layer shares."""
