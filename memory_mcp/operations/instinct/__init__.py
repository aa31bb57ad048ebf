"""Surveying, scoring, evolving and sharing instincts."""
