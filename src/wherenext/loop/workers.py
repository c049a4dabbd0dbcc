"""Chunks of work on Dask."""

from wherenext.core.workers import map_chunks

__all__ = ["map_chunks"]
