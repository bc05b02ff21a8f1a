def run() -> None:
    """Fly a scenario in one process."""
