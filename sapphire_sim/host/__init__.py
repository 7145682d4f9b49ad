"""The RISC-V processor's part: a bus to the core, a driver, and a ledger of what they cost."""
