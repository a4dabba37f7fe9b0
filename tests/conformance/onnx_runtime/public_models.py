"""Four public models from Hugging Face, with inputs for them."""

import os

import numpy as np
from huggingface_hub import hf_hub_download

NPU_OPS = """Add Sub Mul Div Pow Sqrt Neg Exp Relu LeakyRelu Sigmoid Tanh Softmax Softplus Clip MatMul Gemm Conv
ConvTranspose MaxPool AveragePool GlobalAveragePool BatchNormalization LayerNormalization InstanceNormalization
ReduceMean ReduceSum ReduceMax Reshape Transpose Squeeze Unsqueeze Concat Split Slice Gather Pad Resize Expand
Constant""".split()

TOKENS = np.arange(100, 111).reshape(1, -1)
TEXT = {"input_ids": TOKENS, "attention_mask": np.ones_like(TOKENS), "token_type_ids": np.zeros_like(TOKENS)}
# Piper repeats only without noise.
PHONEMES = {"input": TOKENS - 80, "input_lengths": np.array([11]), "scales": np.float32([0, 1, 0])}
SPEECH = {"input_ids": TOKENS - 50, "style": np.full((1, 256), 0.1, np.float32), "speed": np.float32([1])}

MODELS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", TEXT),
    "minilm-quantized": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", TEXT),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", PHONEMES),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", SPEECH),
}

# The other two are large, and slow to run.
WANTED = list(MODELS) if os.environ.get("ONNX_MODELS") == "all" else ["minilm", "minilm-quantized"]


def download(name: str) -> str:
    return hf_hub_download(*MODELS[name][:2])
