"""Readers of other tools' memory. Each turns files into records, and writes nothing."""
