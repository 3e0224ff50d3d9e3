"""IVTURS as its papers state it: partition, mine, screen, evolve."""
