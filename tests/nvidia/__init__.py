"""Stand-ins for what NVIDIA serves, in the real shapes, on loopback."""
