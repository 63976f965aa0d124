"""Labels: the one parser, a model's table of them, and vocabularies."""
