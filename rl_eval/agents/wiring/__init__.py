"""The search for the input and the meaning of the outputs that fit a network: `--encoding auto`."""
