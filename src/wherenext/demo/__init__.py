"""Simulated inputs, and a campaign on them."""
