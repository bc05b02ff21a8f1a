"""Decision models: the Jev client and the stand-ins."""
