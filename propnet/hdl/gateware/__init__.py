"""The accelerator's Amaranth components. All have one clock, `sync`."""
