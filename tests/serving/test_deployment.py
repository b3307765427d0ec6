"""The deployment files, against the real protos and schemas, and the example clients."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import grpc
import kubernetes_validate
import pytest
import yaml
from google.protobuf import text_format
from packaging.version import Version

from evenhand.models.backend import tf

from helpers import ROOT

DEPLOYMENT_DIRECTORY, CLIENTS_DIRECTORY = ROOT / "serving/tf-serving", ROOT / "serving/clients"


def test_manifests_are_valid_and_match_model_config():
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    config = text_format.Parse(
        (DEPLOYMENT_DIRECTORY / "models.config").read_text(), ModelServerConfig()
    )
    (model,) = config.model_config_list.config
    resources = list(yaml.safe_load_all((DEPLOYMENT_DIRECTORY / "kubernetes.yaml").read_text()))
    for resource in resources:
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    (server,) = resources[1]["spec"]["template"]["spec"]["containers"]
    assert server["readinessProbe"]["httpGet"]["path"] == f"/v1/models/{model.name}/metadata"
    assert model.base_path == f"{server['volumeMounts'][0]['mountPath']}/{model.name}"


def test_deployment_files_have_no_evenhand_version():
    for path in [*DEPLOYMENT_DIRECTORY.iterdir(), ROOT / "serving/kubeflow/Dockerfile"]:
        assert not re.search(r"evenhand[\w-]*:\d", path.read_text()), path


def test_image_is_no_newer_than_the_protos_and_copies_its_configs():
    lines = dict(
        line.split(" ", 1)
        for line in (DEPLOYMENT_DIRECTORY / "Dockerfile").read_text().splitlines()
    )
    image_version = Version(lines["FROM"].removeprefix("tensorflow/serving:"))
    assert Version("2.21") <= image_version <= Version(version("tensorflow-serving-api"))
    flags = json.loads(lines["ENTRYPOINT"])
    configs = {flag.partition("=/config/")[2] for flag in flags} - {""}
    assert (
        configs
        == set(lines["COPY"].split()[:-1])
        == {path.name for path in DEPLOYMENT_DIRECTORY.glob("*.config")}
    )
    ports = yaml.safe_load((DEPLOYMENT_DIRECTORY / "compose.yaml").read_text())["services"][
        "evenhand"
    ]["ports"]
    assert ports == [f"127.0.0.1:{port}:{port}" for port in lines["EXPOSE"].split()]


def run_client(name, *arguments):
    command = [sys.executable, CLIENTS_DIRECTORY / name, *arguments, "river river", "garden garden"]
    stdout = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split()[0] for line in stdout.splitlines()]


def test_rest_client_prints_labels(toy_server):
    assert run_client("rest_client.py", toy_server) == ["ideological-inequality", "non-sexist"]


@pytest.mark.slow
def test_grpc_client_matches_service_definition(stored_predictor):
    from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

    graph = stored_predictor._graph

    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):  # noqa: N802
            texts = tf.constant(tf.make_ndarray(request.inputs["text"]))
            outputs = graph.signatures[request.model_spec.signature_name](text=texts)
            protos = {k: tf.make_tensor_proto(v.numpy().tolist()) for k, v in outputs.items()}
            for name in ("harmful", "probabilities"):  # The server sends lists, not packed bytes.
                protos[name].ClearField("tensor_content")
                protos[name].float_val.extend(outputs[name].numpy().ravel())
            return predict_pb2.PredictResponse(outputs=protos)

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        labels = run_client("grpc_client.py", f"127.0.0.1:{port}", "exist2")
    finally:
        server.stop(0)
    assert labels == ["ideological-inequality", "non-sexist"]
