"""Where does a construction occur? `nld search`."""
