"""What the reports of all tools share: units, tables, colours, figures and progress."""
