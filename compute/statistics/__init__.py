"""Statistics on momenta: modes, classification and permutation tests."""
