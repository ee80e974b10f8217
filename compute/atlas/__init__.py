"""The atlas objective and its descent."""
