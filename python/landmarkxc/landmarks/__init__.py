"""The landmark method: label scores, selection and propagation."""
