"""A concordancer in the browser: `nld explore`."""
