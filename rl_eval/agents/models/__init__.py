"""Model files and live models as agents, with a module for each format. `formats` chooses among them."""
