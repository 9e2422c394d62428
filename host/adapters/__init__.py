"""Any game in the shape that other tools expect: `batched`, `openspiel` and `pettingzoo`."""
