"""Regressors: each fits features to some binary columns of the labels."""
