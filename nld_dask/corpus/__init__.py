"""The corpus that every analysis starts from: reviewed, parsed and counted as tasks."""
