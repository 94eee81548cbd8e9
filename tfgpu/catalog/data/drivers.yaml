# GPU architectures and driver branches. Every value is read as text.
#
# Sources: NVIDIA's CUDA toolkit, driver and architecture matrix; the README of
# NVIDIA/open-gpu-kernel-modules; elrepo's nvidia-detect 595.91.07; endoflife.date (2026-08-22).

# `from` is the lowest compute capability of the row. `first` and `last` are the driver branches that
# serve it; `first` is derived from the driver of the first CUDA for the architecture.
architectures:
  - {name: Fermi, from: 2.0, last: 390, modules: [proprietary]}
  - {name: Kepler, from: 3.0, last: 470, modules: [proprietary]}
  - {name: Maxwell, from: 5.0, last: 580, modules: [proprietary]}
  - {name: Pascal, from: 6.0, first: 367, last: 580, modules: [proprietary]}
  - {name: Volta, from: 7.0, first: 384, last: 580, modules: [proprietary]}
  - {name: Turing, from: 7.5, first: 410, modules: [open, proprietary]}
  - {name: Ampere, from: 8.0, first: 450, modules: [open, proprietary]}
  - {name: Ampere, from: 8.6, first: 455, modules: [open, proprietary]}
  - {name: Ada, from: 8.9, first: 520, modules: [open, proprietary]}
  - {name: Hopper, from: 9.0, first: 520, modules: [open, proprietary]}
  - {name: Blackwell, from: 10.0, first: 570, modules: [open]}

# Cards that came after their architecture's first driver: the lowest driver that lists the id.
late_cards: {2d83: 575.64.03, 3182: 580.82.07}

# The open module is NVIDIA's default from this branch (unverified); up to 550 it is alpha or beta.
open_default_from: 560

# WSL2 serves this capability and later. Source: NVIDIA's CUDA on WSL user guide.
wsl_capability: 6.0

# `linux` and `windows` are the newest known driver of the branch.
branches:
  - {branch: 390, linux: 390.157, windows: 392.68, modules: [proprietary], long_term: yes}
  - {branch: 418, linux: 418.197.02, windows: 427.45, modules: [proprietary], long_term: yes}
  - {branch: 450, linux: 450.248.02, windows: 454.23, modules: [proprietary], long_term: yes}
  - {branch: 460, linux: 460.106.00, windows: 463.15, modules: [proprietary]}
  - {branch: 470, linux: 470.256.02, windows: 475.14, modules: [proprietary], long_term: yes}
  - {branch: 510, linux: 510.108.03, windows: 514.08, modules: [proprietary]}
  - {branch: 515, linux: 515.105.01, windows: 518.03, modules: [open, proprietary]}
  - {branch: 525, linux: 525.147.05, windows: 529.19, modules: [open, proprietary]}
  - {branch: 535, linux: 535.309.01, windows: 539.72, modules: [open, proprietary], long_term: yes}
  - {branch: 545, linux: 545.29.06, windows: 546.01, modules: [open, proprietary]}
  - {branch: 550, linux: 550.163.01, windows: 553.74, modules: [open, proprietary]}
  - {branch: 555, linux: 555.58.02, windows: 555.99, modules: [open, proprietary]}
  - {branch: 560, linux: 560.35.03, windows: 560.94, modules: [open, proprietary]}
  - {branch: 570, linux: 570.211.01, windows: 573.76, modules: [open, proprietary]}
  - {branch: 575, linux: 575.57.08, windows: 576.57, modules: [open, proprietary]}
  - {branch: 580, linux: 580.178.04, windows: 582.78, modules: [open, proprietary], long_term: yes}
  - {branch: 590, linux: 590.48.01, windows: 591.59, modules: [open, proprietary]}
  - {branch: 595, linux: 595.91.07, windows: 596.86, modules: [open, proprietary]}
  - {branch: 610, linux: 610.57.04, windows: 610.88, modules: [open, proprietary]}
  - {branch: 615, linux: 615.71.09, windows: 616.92, modules: [open]}
  - {branch: 620, modules: [open], long_term: yes}
