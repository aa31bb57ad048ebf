"""Placing what the importers have read: shelves, duplicates, one change."""
