"""The web page for live and recorded runs, and the server behind it."""
