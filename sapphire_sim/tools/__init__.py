"""One package for each tool, with its logic, its report and its command. None imports another."""
