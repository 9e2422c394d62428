"""The passes that `propnet.circuit.pipeline` lists."""
