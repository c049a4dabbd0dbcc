"""Suggest and record, the same for a campaign and a replay."""
