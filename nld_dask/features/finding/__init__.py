"""Finding fragments and other features in parsed documents: queries, matches, concordances."""
