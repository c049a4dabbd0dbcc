"""Training the survey strategies on annotated scenes."""
