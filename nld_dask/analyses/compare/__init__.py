"""Which texts are alike, without labels: distances, a tree, its support, and what texts share."""
