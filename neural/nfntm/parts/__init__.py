"""The parts that each preset builds its network from."""
