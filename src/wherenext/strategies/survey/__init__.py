"""Strategies for imagery surveys. Only `kriging` and `auto` with no model work without torch."""
