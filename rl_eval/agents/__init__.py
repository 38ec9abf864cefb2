"""One interface over built-in opponents and users' agents."""
