"""Where tables and results lie, and who may write there."""
