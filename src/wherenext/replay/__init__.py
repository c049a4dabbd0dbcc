"""Races between strategies, with known answers standing in for the field."""
