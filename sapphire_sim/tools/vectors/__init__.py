"""Vectors for RTL: a run as files for `$readmemh`, with a testbench that reads them."""
