"""A lab that also compiles CUDA code: the full stack on the system, over SSH."""

_stack = {
    "_sudo": True,
    "tfgpu_driver": "580",
    "tfgpu_cuda_source": "runfile",
    "tfgpu_cuda": "12.5",
    "tfgpu_cudnn": "9.3",
    "tfgpu_gcc": "12",
    "tfgpu_profile": "system",
    "tfgpu_tensorflow": "2.19",
    "tfgpu_activate": True,
}

lab = (["ws1.example.org", "ws2.example.org"], _stack)
