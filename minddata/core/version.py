"""The package's version, where its own modules can import it without importing the whole package."""

__version__ = "0.2.0"
