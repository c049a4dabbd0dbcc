"""From a file's bytes to rows of text, and from text to numbers and dates."""
