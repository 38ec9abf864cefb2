"""What the rest of `rl_eval` is made of: batches of games, agents, the game loop, encodings and intervals."""
