"""The plugin SDK, the hooks, the registry and the conformance kit."""

from tunery.plugins.hooks import hookimpl

__all__ = ["hookimpl"]
