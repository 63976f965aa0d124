"""The training flow, and the steps that only it takes."""
