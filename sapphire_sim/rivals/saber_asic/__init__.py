"""The Saber ASIC of Ghosh et al. docs/rivals.md describes it."""
