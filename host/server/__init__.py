"""`propnet serve`: a player that answers a General Game Playing manager."""
