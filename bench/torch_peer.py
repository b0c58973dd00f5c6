"""Prints, as JSON, what PyTorch and cuBLAS reach on the first CUDA device."""

import json
import statistics
import subprocess

import torch

GIB = 1 << 30
SIDE = 4096
# f32 lanes in each multiprocessor since compute capability 8.6; 7.x and 8.0 have half as many.
LANES = 128


def seconds(work, launches):
    """The median time of one launch, from events around batches of launches."""
    samples = []
    for _ in range(16):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(launches):
            work()
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) / 1e3 / launches)
    return statistics.median(samples[3:])


def top_clock_hz(domain):
    query = ["nvidia-smi", "-i", "0", f"--query-gpu=clocks.max.{domain}", "--format=csv,noheader,nounits"]
    return float(subprocess.check_output(query)) * 1e6


torch.backends.cuda.matmul.allow_tf32 = False
card = torch.cuda.get_device_properties(0)
lanes = LANES if (card.major, card.minor) >= (8, 6) else LANES // 2
source = torch.rand(GIB // 4, device="cuda")
target = torch.empty_like(source)
a, b, c = (torch.rand(SIDE, SIDE, device="cuda") * 2 - 1 for _ in range(3))
a16, b16, c16 = (each.half() for each in (a, b, c))
figures = {
    "card": card.name,
    "readGbps": GIB / seconds(source.sum, 10) / 1e9,
    "copyGbps": 2 * GIB / seconds(lambda: target.copy_(source), 10) / 1e9,
    "matmulGflops": 2 * SIDE**3 / seconds(lambda: torch.mm(a, b, out=c), 3) / 1e9,
    "halfMatmulGflops": 2 * SIDE**3 / seconds(lambda: torch.mm(a16, b16, out=c16), 20) / 1e9,
    "limitGflops": card.multi_processor_count * lanes * 2 * top_clock_hz("sm") / 1e9,
    "limitGbps": card.memory_bus_width / 8 * 2 * top_clock_hz("memory") / 1e9,
}
print(json.dumps(figures))
