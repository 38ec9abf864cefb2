"""Making a database: listing its positions, then solving them from the deepest ply up."""
