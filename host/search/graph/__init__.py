"""The search graph's arrays, and the compiled loops that walk them. `host.search.tree` drives them."""
