"""Understand a trained model and keep it in service: explain, inspect, edit, compare, report."""
