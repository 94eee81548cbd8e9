"""The subcommands of `tfgpu` that work on an inventory."""
