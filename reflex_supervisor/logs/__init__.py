"""Flights that others recorded: ULogs and bags become runs, and runs become airframes."""
