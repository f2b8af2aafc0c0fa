"""The stages of a job, each a list of tasks."""
