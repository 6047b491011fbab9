"""Spaces, scenarios, the engine and the run store: what every plugin builds on."""
