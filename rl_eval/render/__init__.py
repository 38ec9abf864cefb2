"""Results as text and as self-contained HTML pages."""
