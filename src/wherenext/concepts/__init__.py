"""Layers turned into concepts: values at a site, and patches around it."""
