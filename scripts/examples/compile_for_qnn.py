"""Compiles a piece with Qualcomm's provider, for ep_context.lua: compile_for_qnn.py PIECE RESULT

It needs the packages onnxruntime and onnxruntime-qnn, and a piece with fixed shapes. It runs without the chip.
"""

import os
import shutil
import sys
import tempfile

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
import onnxruntime_qnn as qnn

piece, result = sys.argv[1:]
onnxruntime.register_execution_provider_library(qnn.get_ep_name(), qnn.get_library_path())
devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == qnn.get_ep_name()]
with tempfile.TemporaryDirectory() as folder:
    # The runtime refuses to write over a file.
    compiled = os.path.join(folder, "compiled.onnx")
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(devices[:1], {"backend_path": qnn.get_qnn_htp_path(), "soc_model": "57"})
    options.add_session_config_entry("ep.context_enable", "1")
    options.add_session_config_entry("ep.context_embed_mode", "1")
    options.add_session_config_entry("ep.context_file_path", compiled)
    onnxruntime.InferenceSession(piece, options)
    shutil.copyfile(compiled, result)
