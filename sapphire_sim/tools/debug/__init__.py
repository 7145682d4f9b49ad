"""`debug` and `Debugger` step through a program."""
