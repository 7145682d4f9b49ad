#!/usr/bin/env python3
"""Write a Gaussian table for cdt_sample. The same as `sapphire-sim cdt`.

usage: gen_gaussian_cdt.py SIGMA LENGTH PRECISION FILE
"""

import sys

from sapphire_sim.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "cdt")
    main()
