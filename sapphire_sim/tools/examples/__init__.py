"""`examples` lists the bundled programs, and copies one out."""
