"""The browser board: its JSON API, and the page in `static/`. See docs/playing.md."""
