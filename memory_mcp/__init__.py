"""Memory for coding agents, over a folder of markdown."""

__version__ = "0.1.0"
