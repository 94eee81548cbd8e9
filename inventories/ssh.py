"""Workstations over SSH. With _sudo the install is for every user, in /opt/tfgpu."""

lab = [
    ("ws1.example.org", {"_sudo": True}),
    ("ws2.example.org", {"_sudo": True, "tfgpu_tensorflow": "2.16", "tfgpu_packages": ["pandas"]}),
]
