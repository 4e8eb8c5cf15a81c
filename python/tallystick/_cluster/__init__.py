"""Runs the engine's jobs on Ray, and starts clusters. Nothing here is public."""
