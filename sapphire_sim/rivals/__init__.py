"""The datapaths of two other accelerators: a Saber ASIC, and a Kyber processor on an FPGA."""
