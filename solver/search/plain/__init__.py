"""The plain engine, for every board that the tuned one does not take. It is compiled once for them all."""
