"""What turns texts and matrices into the rows that weights apply to."""
