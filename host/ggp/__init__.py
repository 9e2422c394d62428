"""The General Game Playing match protocol: its messages, and sending them."""
