"""Where notes live: scopes, project identity, the one locked write path, undo, secrets."""
