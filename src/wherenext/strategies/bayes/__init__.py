"""The default strategy, `auto`. docs/auto.md gives the method."""
