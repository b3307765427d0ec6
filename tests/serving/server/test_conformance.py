"""The REST behaviour that TF Serving and `evenhand serve` have in common.

It runs against `evenhand serve`, or against any server:

    pytest tests/serving/server/test_conformance.py \\
        --server=http://HOST:8501/v1/models/NAME --served-model=RUN
"""

import base64
import gzip
import json

import numpy as np
import pytest
import requests
from google.protobuf.json_format import ParseDict

import evenhand

TEXTS = ["river river we saw", "", "caf\u00e9 \U0001f600", "the day " * 200]


@pytest.fixture(scope="module")
def model_url(request):
    return request.config.getoption("--server") or request.getfixturevalue("toy_server")


@pytest.fixture(scope="module")
def expected(request):
    if not request.config.getoption("--server"):
        return request.getfixturevalue("predictor").predict_reference(TEXTS)
    if not (model := request.config.getoption("--served-model")):
        pytest.skip("needs --served-model, to compare the scores with")
    return evenhand.load(request.config.invocation_params.dir / model).predict_reference(TEXTS)


@pytest.fixture(scope="module")
def version(model_url):
    states = requests.get(model_url).json()["model_version_status"]
    return str(max(int(each["version"]) for each in states if each["state"] == "AVAILABLE"))


def encode_base64(text):
    return {"b64": base64.b64encode(text.encode()).decode()}


@pytest.mark.parametrize(
    "body",
    [
        {"instances": TEXTS},
        {"instances": [{"text": text} for text in TEXTS], "signature_name": "serving_default"},
        {"instances": list(map(encode_base64, TEXTS))},
        {"instances": [{"text": encode_base64(text)} for text in TEXTS]},
        {"inputs": TEXTS},
        {"inputs": {"text": TEXTS}},
        {"inputs": {"text": list(map(encode_base64, TEXTS))}},
    ],
)
def test_every_request_format_returns_model_scores(model_url, expected, body):
    response = requests.post(f"{model_url}:predict", json=body)
    assert (response.status_code, response.headers["content-type"]) == (200, "application/json")
    if "instances" in body:
        rows = response.json()["predictions"]
        outputs = {name: [row[name] for row in rows] for name in rows[0]}
    else:
        outputs = response.json()["outputs"]
    assert outputs.keys() == {"label", "probabilities", "harmful"}
    assert outputs["label"] == expected.labels
    # The tolerance allows for bfloat16 in `evenhand serve`.
    np.testing.assert_allclose(outputs["probabilities"], expected.probabilities, atol=0.04)
    np.testing.assert_allclose(outputs["harmful"], expected.harmful, atol=0.04)


@pytest.mark.parametrize(
    ("encoding", "is_compressed"), [("utf-8", True), ("utf-8-sig", False), ("utf-8-sig", True)]
)
def test_gzip_and_bom_are_accepted(model_url, expected, encoding, is_compressed):
    body, headers = json.dumps({"inputs": TEXTS}).encode(encoding), {}
    if is_compressed:
        body, headers = gzip.compress(body), {"Content-Encoding": "gzip"}
    response = requests.post(f"{model_url}:predict", body, headers=headers)
    assert response.json()["outputs"]["label"] == expected.labels


def test_versioned_path_accepts_invalid_utf8(model_url, version):
    body = {"instances": [{"b64": base64.b64encode(b"good \xff day").decode()}]}
    response = requests.post(f"{model_url}/versions/{version}:predict", json=body)
    assert len(response.json()["predictions"]) == 1


def test_status_matches_tf_serving_proto(model_url, version):
    from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse

    response = requests.get(f"{model_url}/versions/{version}").json()
    ParseDict(response, GetModelStatusResponse())
    status = {"error_code": "OK", "error_message": ""}
    assert response == {
        "model_version_status": [{"version": version, "state": "AVAILABLE", "status": status}]
    }


@pytest.mark.parametrize("path", ["/metadata", "/versions/{}/metadata"])
def test_metadata_contains_signature(model_url, version, path):
    response = requests.get(model_url + path.format(version)).json()
    name = model_url.rpartition("/")[2]
    assert response["model_spec"] == {"name": name, "signature_name": "", "version": version}
    signature = response["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["inputs"]["text"]["dtype"] == "DT_STRING"
    assert [dim["size"] for dim in signature["inputs"]["text"]["tensor_shape"]["dim"]] == ["-1"]
    assert signature["outputs"].keys() == {"label", "probabilities", "harmful"}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (":predict", "", 400),
        (":predict", "{not json", 400),
        (":predict", "[]", 400),
        (":predict", "{}", 400),
        (":predict", '{"instances": []}', 400),
        (":predict", '{"instances": "a"}', 400),
        (":predict", '{"instances": [1]}', 400),
        (":predict", '{"instances": [null]}', 400),
        (":predict", '{"instances": [{"words": "a"}]}', 400),
        (":predict", '{"instances": ["a", {"text": "b"}]}', 400),
        (":predict", '{"instances": [{"b64": "!!"}]}', 400),
        (":predict", '{"instances": ["a"], "inputs": ["a"]}', 400),
        (":predict", '{"inputs": {"words": ["a"]}}', 400),
        (":predict", '{"instances": ["a"], "signature_name": "other"}', 400),
        (":guess", '{"instances": ["a"]}', 400),
        ("-absent:predict", '{"instances": ["a"]}', 404),
        ("/versions/987654:predict", '{"instances": ["a"]}', 404),
        ("-absent", None, 404),
        ("/versions/987654", None, 404),
    ],
)
def test_error_status_and_body_match_tf_serving(model_url, path, body, status):
    response = requests.request("GET" if body is None else "POST", model_url + path, data=body)
    assert (response.status_code, list(response.json())) == (status, ["error"])
