"""The parts of `sync`: the Git repository, the files that travel, and merging by meaning."""
