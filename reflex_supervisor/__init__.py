"""A decision model supervises a drone fleet; rules and a backstop keep it safe."""

__version__ = "0.1.0"
