"""Finding notes: the index, words, vectors, ranking, failures, triggers."""
