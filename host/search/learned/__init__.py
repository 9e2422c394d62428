"""What stored weights do in play: choose moves, judge the horizon, and end playouts early."""
