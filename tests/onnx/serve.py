"""Answers requests with the ONNX Runtime of the Python that runs it. See support.py."""

import base64
import json
import sys

import numpy as np
import onnxruntime


def tensor(sent):
    if sent["type"] == "string":
        return np.array(sent["data"], object).reshape(sent["dims"])
    return np.frombuffer(base64.b64decode(sent["data"]), np.float32).reshape(sent["dims"])


def answer(request):
    session = onnxruntime.InferenceSession(base64.b64decode(request["model"]))
    results = session.run(None, {name: tensor(sent) for name, sent in request["feeds"].items()})
    return {
        output.name: {"dims": result.shape, "data": result.ravel().tolist()}
        for output, result in zip(session.get_outputs(), results, strict=True)
    }


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
