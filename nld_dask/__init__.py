"""Native-language identification and authorship attribution from syntax."""

__version__ = "0.1.0"
