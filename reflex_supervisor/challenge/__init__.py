"""Looks for harm: on one site with `challenge`, and across many with `bench`'s surveys."""
