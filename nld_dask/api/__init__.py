"""What Python has beside the commands: corpora as objects, stored results, and transformers."""
