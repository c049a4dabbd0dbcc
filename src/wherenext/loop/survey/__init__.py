"""What a survey adds to a campaign: its grid and overview, the pictures of its cells, and a view of it all."""
