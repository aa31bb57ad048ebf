"""Host-neutral session events: what a hook answers, and what is learned from it."""

from memory_mcp.operations.session.handling import handle

__all__ = ["handle"]
