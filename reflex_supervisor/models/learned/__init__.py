"""The `learned` model: small networks that `train` fits, and that fly with numpy alone."""
