"""`audit`: whether the rules, the search or the targets of a user's training are at fault. See docs/auditing.md."""
