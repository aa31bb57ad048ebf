"""Instincts, episodes, evolution and the taste learner."""
