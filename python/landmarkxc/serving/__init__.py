"""Tagging streams and folders with a finished model."""
