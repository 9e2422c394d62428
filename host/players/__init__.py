"""Players wherever they run: here, on a board, in a process of their own or on a GGP server."""
