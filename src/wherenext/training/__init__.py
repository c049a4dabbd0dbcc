"""Fitting a model for a later campaign."""
