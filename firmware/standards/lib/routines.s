# ---- What both standards' programs use. ----

`include "../../../programs/protocols/operations.s"

`macro require_cache (entries)
    `define HELD cache_entries()
    `if entries > HELD
        `error f"it needs {entries} entries of the cache, but the chip has cache_entries = {HELD}"
    `endif
`endmacro

# The core always starts at word 0, and a slot's number is part of its instruction. So the host
# names a routine in c0, and a row or an entry in c1, and the program branches on them.
`macro branch_if (counter, value, target)
    flag = compare (counter, value)
    if (flag == 0) goto target
`endmacro

`macro skip_unless (counter, value, target)
    flag = compare (counter, value)
    if (flag != 0) goto target
`endmacro
