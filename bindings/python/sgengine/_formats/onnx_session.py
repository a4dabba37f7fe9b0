"""Runs ONNX models in ONNX Runtime."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# ONNX Runtime would report its use over the network. It reads this when it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from sgengine._errors import Error, listed
from sgengine._formats import Runtime, Values

CPU = "CPUExecutionProvider"
FATAL_ONLY = 4  # Its errors reach us as exceptions.
TYPES_THAT_NUMPY_LACKS = ("bfloat16", "float8", "float4", "int4", "int2")


@functools.cache
def register_library(provider: str, path: str) -> None:
    if not hasattr(onnxruntime, "register_execution_provider_library"):
        raise Error(f"--provider-library needs ONNX Runtime 1.23 or later, but this is {onnxruntime.__version__}")
    onnxruntime.register_execution_provider_library(provider, os.path.abspath(path))


def choose_provider(runtime: Runtime, options: onnxruntime.SessionOptions) -> list[Any] | None:
    """ONNX Runtime falls back on the CPU for a provider that it lacks, which would prove nothing."""
    provider = runtime.provider or CPU
    if runtime.provider_library:
        register_library(provider, runtime.provider_library)
        devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider]
        if not devices:
            raise Error(f"{runtime.provider_library} offers no device for the provider '{provider}'")
        options.add_provider_for_devices(devices[:1], dict(runtime.provider_options))
        return None
    available = onnxruntime.get_available_providers()
    if provider not in available:
        raise Error(f"ONNX Runtime has no provider '{provider}'; it has {listed(available)}")
    return [(provider, dict(runtime.provider_options))]


def open_session(
    path: Path, runtime: Runtime, content: bytes | None = None, profile: Path | None = None
) -> onnxruntime.InferenceSession:
    """`content` is a changed copy of the model at `path`, whose external data it shares."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    if runtime.is_plain:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if content:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    providers = choose_provider(runtime, options)
    session = onnxruntime.InferenceSession(content or str(path), options, providers=providers, enable_fallback=False)
    if runtime.provider and runtime.provider not in session.get_providers():
        raise Error(f"ONNX Runtime could not start the provider '{runtime.provider}'")
    return session


def feed_for(session: onnxruntime.InferenceSession, feed: Mapping[str, Any]) -> Values:
    needed = [each.name for each in session.get_inputs()]
    missing = [name for name in needed if name not in feed]
    if missing:
        raise ValueError(f"it needs the input {listed(missing)}")
    needed += [each.name for each in session.get_overridable_initializers() if each.name in feed]
    return {name: np.asarray(feed[name]) if np.isscalar(feed[name]) else feed[name] for name in needed}


def run_for_values(session: onnxruntime.InferenceSession, feed: Mapping[str, Any]) -> Values:
    """Gives every output that numpy can hold."""
    names = [
        each.name for each in session.get_outputs() if not any(part in each.type for part in TYPES_THAT_NUMPY_LACKS)
    ]
    return dict(zip(names, session.run(names, feed_for(session, feed))))
