"""The shells that drive the logic: one process (`loop`, `simulation`), or a graph of them (`live`)."""
