"""One run, as a page or as a document."""
