"""The map app: a thin layer of HTTP over `Campaign`, and the page that uses it."""
