"""Reference learners, and the run that trains and grades them. See docs/training.md."""
