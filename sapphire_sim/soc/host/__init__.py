"""The Python host: a bus master that stands in for the RISC-V's software, and its ledger."""
