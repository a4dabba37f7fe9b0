"""Real architectures, narrow and with random weights. Each gives a module, its inputs and their dynamic sizes.

As a script, it describes a Llama: python models.py tests/models/plain/llama.json
"""

import sys

import torch
import torchvision
import transformers
from torch.export import Dim

import sgengine


class Logits(torch.nn.Module):
    def __init__(self, model, **settings):
        super().__init__()
        self.model, self.settings = model, settings

    def forward(self, x):
        return self.model(x, **self.settings).logits


def images(batch, size=32):
    return torch.randn(batch, 3, size, size)


def tokens(batch, length=7):
    return torch.randint(0, 64, (batch, length))


def llama(layers=2, attention="sdpa"):
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=layers,
        num_attention_heads=4,
        num_key_value_heads=2,
        attn_implementation=attention,
    )
    return Logits(transformers.LlamaForCausalLM(config), use_cache=False).eval(), tokens, {0: Dim.AUTO, 1: Dim.AUTO}


def vit():
    config = transformers.ViTConfig(
        image_size=32, patch_size=8, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4
    )
    return Logits(transformers.ViTForImageClassification(config)).eval(), images, {0: Dim.AUTO}


def resnet():
    return torchvision.models.resnet18(num_classes=10).eval(), images, {0: Dim.AUTO}


def mobilenet():
    """With the first statistics of its normalizations, its output would vanish."""
    stages = [[1, 8, 1, 1], [6, 16, 2, 2], [6, 24, 2, 2]]
    model = torchvision.models.MobileNetV2(num_classes=10, inverted_residual_setting=stages, dropout=0)
    with torch.no_grad():
        for _ in range(30):
            model(images(8))
    return model.eval(), images, {0: Dim.AUTO}


if __name__ == "__main__":
    model, make_input, dynamic = llama(attention="eager")
    sgengine.torch.describe(torch.export.export(model, (make_input(2),), dynamic_shapes=(dynamic,)), sys.argv[1])
