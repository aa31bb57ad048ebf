"""The user's preferences, and the learner that finds them."""
