"""Exports, maps and plots."""
