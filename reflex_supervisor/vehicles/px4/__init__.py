"""PX4 over MAVLink, simulated or real. Only `connection` touches MAVSDK."""
