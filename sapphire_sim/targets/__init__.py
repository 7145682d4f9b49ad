"""What a tool works on: a program or a scheme."""
