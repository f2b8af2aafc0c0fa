"""Pages and figures, as plain functions of tables.

Nothing is imported here: a job needs only `settings`, and matplotlib is slow to load.
"""
