"""The commands that look after a corpus, a store or a parser."""
