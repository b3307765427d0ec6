import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from evenhand.orchestration.kubeflow.local_runner import run_compiled_pipeline

from helpers import read_json, run_cli

STEPS = "ingest validate augment train calibrate export evaluate audit gate push report"


def test_yaml_has_typed_steps_with_resources_and_volume(tmp_path):
    arguments = ["--task", "olid", "--data", "/mnt/evenhand/olid", "--volume", "shared"]
    arguments += ["--gpus", 1, "--epochs", 3, "--image", "evenhand:test"]
    assert run_cli("compile", *arguments, "--out", tmp_path / "p.yaml") == 0
    spec, platform = yaml.safe_load_all((tmp_path / "p.yaml").read_text())
    tasks = spec["root"]["dag"]["tasks"]
    assert tasks.keys() == set(STEPS.split())
    assert not any(task["cachingOptions"].get("enableCache") for task in tasks.values())
    containers = {k: v["container"] for k, v in spec["deploymentSpec"]["executors"].items()}
    assert {each["image"] for each in containers.values()} == {"evenhand:test"}
    assert "pip install" not in json.dumps(containers)
    assert containers["exec-train"]["resources"]["accelerator"]["resourceCount"] == "1"

    def get_output_types(step):
        outputs = spec["components"][f"comp-{step}"]["outputDefinitions"]["artifacts"]
        return {each["artifactType"]["schemaTitle"] for each in outputs.values()}

    assert "system.Model" in get_output_types("export")
    assert "system.Metrics" in get_output_types("evaluate")
    assert "system.HTML" in get_output_types("report")
    mounted = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    assert {"exec-ingest", "exec-train", "exec-gate", "exec-push"} <= mounted.keys()
    push_config = tasks["push"]["inputs"]["parameters"]["config"]["runtimeValue"]["constant"]
    assert json.loads(push_config)["serving_dir"] == "/mnt/evenhand/serving"


def test_submit_sends_the_pipeline_to_the_address(tmp_path, capsys):
    request_bodies = {}

    class ApiHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_json({})

        def do_POST(self):
            request_bodies[self.path] = json.loads(
                self.rfile.read(int(self.headers["content-length"]))
            )
            self.send_json({"experiment_id": "e1", "run_id": "r1"})

        def send_json(self, content):
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    with HTTPServer(("127.0.0.1", 0), ApiHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        arguments = ["--task", "exist2", "--submit", f"http://127.0.0.1:{server.server_port}"]
        assert run_cli("compile", *arguments, "--out", tmp_path / "p.yaml") == 0
        server.shutdown()
    assert "train" in request_bodies["/apis/v2beta1/runs"]["pipeline_spec"]["root"]["dag"]["tasks"]
    assert "Started the run r1" in capsys.readouterr().out


@pytest.mark.parametrize(("extra", "library"), [("kubeflow", "kfp"), ("beam", "apache_beam")])
def test_missing_extra_names_its_install_command(
    toy_run, tmp_path, monkeypatch, run_cli_expecting_error, extra, library
):
    for name in [name for name in sys.modules if name.startswith("evenhand.") and extra in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    predict_arguments = [
        toy_run.folder,
        toy_run.folder / "predictions.csv",
        "--out",
        tmp_path / "o.csv",
    ]
    commands = {
        "kubeflow": ["compile", "--task", "olid"],
        "beam": ["predict", *predict_arguments, "--beam"],
    }
    assert f"pip install 'evenhand[{extra}]'" in run_cli_expecting_error(*commands[extra])


@pytest.mark.slow
def test_kfp_runner_matches_the_local_runner(toy_run, tmp_path):
    arguments = [*toy_run.arguments, "--out", tmp_path / "run", "--serving-dir", tmp_path / "s"]
    assert run_cli(*arguments, "--runner", "kfp") == 0
    local_metrics, kfp_metrics = (
        read_json(f / "metrics.json") for f in (toy_run.folder, tmp_path / "run")
    )
    assert (kfp_metrics["test"], kfp_metrics["validation"]) == (
        local_metrics["test"],
        local_metrics["validation"],
    )
    assert (tmp_path / "s/exist2/1/saved_model.pb").exists()
    assert read_json(tmp_path / "run/run.json")["steps"].keys() == set(STEPS.split())


@pytest.mark.slow
def test_compiled_yaml_runs_and_does_not_push_a_refused_model(exist, tmp_path):
    arguments = ["--task", "exist1", "--data", exist, "--model", "majority"]
    assert run_cli("compile", *arguments, "--out", tmp_path / "p.yaml") == 0
    run_compiled_pipeline(tmp_path / "p.yaml", tmp_path / "root")
    (pushed,) = tmp_path.glob("root/*/push/out")
    assert read_json(pushed / "gate.json")["outcome"] == "refused"
    assert not list(pushed.rglob("saved_model.pb"))
    assert "failed the gate" in next(tmp_path.glob("root/*/report/page")).read_text()


@pytest.mark.slow
def test_bad_data_under_kfp_gives_status_2(tmp_path, capsys):
    (tmp_path / "q.csv").write_text("body,label\nhello,0\n")
    arguments = ["--task", "custom", "--data", tmp_path / "q.csv", "--model", "svm"]
    assert run_cli(*arguments, "--runner", "kfp", "--out", tmp_path / "run") == 2
    assert "has no column 'text'" in capsys.readouterr().err.splitlines()[-1]
