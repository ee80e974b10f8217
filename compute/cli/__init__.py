"""The `anatlas` command."""
