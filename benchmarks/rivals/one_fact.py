"""The floor: the least that any pyinfra deploy can cost."""

from pyinfra import host
from pyinfra.facts.server import Hostname

if host.get_fact(Hostname):
    print(host.name, "answered")
