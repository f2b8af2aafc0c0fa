"""The Python interface: scikit-learn transformers, and the commands as functions."""
