"""The agent hosts: one module for each, and what they share."""
