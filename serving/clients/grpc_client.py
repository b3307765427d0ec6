"""Score texts over gRPC, on TF Serving. It needs the package tensorflow-serving-api.

python grpc_client.py 127.0.0.1:8500 exist2 "What a lovely morning"
"""

import sys

import grpc
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

DT_STRING = 7

address, model_name, *texts = sys.argv[1:]
request = predict_pb2.PredictRequest(
    model_spec={"name": model_name, "signature_name": "serving_default"}
)
tensor = request.inputs["text"]
tensor.dtype = DT_STRING
tensor.tensor_shape.dim.add(size=len(texts))
tensor.string_val.extend(text.encode() for text in texts)
with grpc.insecure_channel(address) as channel:
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(
        request, timeout=30
    )
labels, scores = response.outputs["label"].string_val, response.outputs["harmful"].float_val
for label, harmful in zip(labels, scores, strict=True):
    print(label.decode(), f"{harmful:.3f}")
