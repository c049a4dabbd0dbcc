"""Travel: how far apart sites are, and rounds whose sites and order are chosen together."""
