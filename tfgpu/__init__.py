"""pyinfra facts and operations that take a workstation to a verified GPU TensorFlow."""
