"""Users' files, read into the vocabulary of `core`."""
