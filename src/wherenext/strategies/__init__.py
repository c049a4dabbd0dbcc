"""Every way of choosing sites, behind one protocol."""
