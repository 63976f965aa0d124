"""A model against labelled rows."""
