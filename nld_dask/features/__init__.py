"""Feature families: documents in, named counts out."""
