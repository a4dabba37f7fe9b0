#!/usr/bin/env python3
"""Prints what PyTorch's FlopCounterMode counts for the models of export_models.py, at the shapes of its SHAPES.tsv."""

from export_models import JOBS, Wrapper
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

for name, make_job in JOBS.items():
    job = make_job()
    job.model.pooler = None  # No output needs BERT's, so the exporters drop it.
    # The counter does not look inside the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        Wrapper(job)([tensor[:1] for tensor in job.inputs.values()])
    print(f"{name}.onnx", counter.get_total_flops(), sep="\t")
