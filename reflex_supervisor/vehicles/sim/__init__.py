"""What is only simulated: motion, faults, batteries, obstructions and contacts."""
