"""Model files and live models as agents, c4oracle's own networks among them. `formats` knows their suffixes."""
