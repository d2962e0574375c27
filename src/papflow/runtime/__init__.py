"""Where things run: devices, ONNX sessions and threads."""
