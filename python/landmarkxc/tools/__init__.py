"""Work on a finished model: explain, inspect, edit, compare, report, compress, tune, retrain."""
