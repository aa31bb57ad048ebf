"""What the model sees: the standing block, notes as text, prompts."""
