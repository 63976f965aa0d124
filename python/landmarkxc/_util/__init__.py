"""The ground that every layer stands on."""
