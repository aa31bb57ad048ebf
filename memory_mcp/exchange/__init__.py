"""Importers, export and git sync."""
