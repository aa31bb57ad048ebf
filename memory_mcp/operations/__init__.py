"""The use cases that join the layers below, and host-neutral session events."""
