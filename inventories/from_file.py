"""The hosts of a YAML or INI inventory that lies beside this file."""

from pathlib import Path

from tfgpu.inventory import load

globals().update(load(Path(__file__).with_name("lab.yaml")))
