"""What a job asks for: its file, its cluster and its recipe."""
