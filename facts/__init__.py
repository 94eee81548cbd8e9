"""One module per subject. Try one with: pyinfra HOST fact tfgpu.facts.gpu.PciGpus"""
