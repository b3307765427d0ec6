"""The peers' side of speed.py and load.py. It runs in a separate environment, which has PyTorch."""

import json
import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import torch
import transformers
from clock import print_timestamp
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BERT = "google-bert/bert-base-uncased"
TOXIC_BERT = "unitary/toxic-bert"
BATCH_SIZE = 16
INT8_FILE = Path(sys.prefix) / "toxic-bert-int8.xml"


class WarmUpTimestampCallback(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        if state.global_step == 1:
            print_timestamp()


class InOrderTrainer(transformers.Trainer):
    def _get_train_sampler(self, *args, **kwargs):
        return torch.utils.data.SequentialSampler(self.train_dataset)


def time_training(texts: list[str], variant: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(BERT)
    model = AutoModelForSequenceClassification.from_pretrained(BERT, num_labels=6)
    rows = [{**tokenizer(text, truncation=True), "label": i % 6} for i, text in enumerate(texts)]
    settings = {}
    if variant != "defaults":
        # Fully sorted: on so few texts, Trainer's own grouping would pad more than it does on many.
        rows.sort(key=lambda row: len(row["input_ids"]))
        settings = {"per_device_train_batch_size": BATCH_SIZE, "bf16": variant == "bfloat16"}
    with tempfile.TemporaryDirectory() as directory:
        arguments = transformers.TrainingArguments(
            directory,
            num_train_epochs=1,
            use_cpu=True,
            save_strategy="no",
            report_to=[],
            **settings,
        )
        warm_up = [{**tokenizer("a"), "label": 0}] * arguments.train_batch_size
        # The texts come shuffled already.
        InOrderTrainer(
            model,
            arguments,
            train_dataset=warm_up + rows,
            processing_class=tokenizer,
            callbacks=[WarmUpTimestampCallback()],
        ).train()
        print_timestamp()


def time_scoring(texts: list[str], variant: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(TOXIC_BERT)

    def iterate_batches(texts):
        rows = sorted(tokenizer(texts, truncation=True).input_ids, key=len)
        for start in range(0, len(rows), BATCH_SIZE):
            yield dict(
                tokenizer.pad({"input_ids": rows[start : start + BATCH_SIZE]}, return_tensors="pt")
            )

    run_batches = (
        load_int8_scorer(iterate_batches(texts[::16]))
        if variant == "int8"
        else load_pytorch_scorer(variant)
    )
    run_batches(iterate_batches(texts[:2]))
    print_timestamp()
    run_batches(iterate_batches(texts))
    print_timestamp()


def load_pytorch_scorer(dtype: str):
    model = AutoModelForSequenceClassification.from_pretrained(TOXIC_BERT, dtype=dtype).eval()
    return torch.inference_mode()(lambda batches: [model(**batch) for batch in batches])


def load_int8_scorer(calibration):
    import nncf
    import openvino as ov

    if not INT8_FILE.exists():
        model = AutoModelForSequenceClassification.from_pretrained(TOXIC_BERT).eval()
        calibration = list(calibration)[:6]
        dynamic_axes = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
        shapes = dict.fromkeys(calibration[0], dynamic_axes)
        exported = torch.export.export(model, (), calibration[0], dynamic_shapes=shapes)
        converted = ov.convert_model(exported)
        quantized = nncf.quantize(
            converted, nncf.Dataset(calibration), model_type=nncf.ModelType.TRANSFORMER
        )
        ov.save_model(quantized, INT8_FILE)
    compiled = ov.Core().compile_model(INT8_FILE, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    queue = ov.AsyncInferQueue(compiled)

    def run_batches(batches):
        for batch in batches:
            queue.start_async({name: values.numpy() for name, values in batch.items()})
        queue.wait_all()

    return run_batches


def serve_peer(port: str) -> None:
    """Detoxify's checkpoint behind a plain endpoint, which answers as Evenhand's does."""
    import uvicorn
    from fastapi import FastAPI

    tokenizer = AutoTokenizer.from_pretrained(TOXIC_BERT)
    model = AutoModelForSequenceClassification.from_pretrained(TOXIC_BERT).eval()
    app = FastAPI()

    @app.post("/v1/models/peer:predict")
    def predict(body: dict) -> dict:
        batch = tokenizer(body["instances"], padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            scores = model(**batch).logits.sigmoid()[:, 0].tolist()
        return {"predictions": [{"harmful": value} for value in scores]}

    uvicorn.run(app, port=int(port), log_level="warning")


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    job, *arguments = sys.argv[1:]
    if job == "serve":
        serve_peer(*arguments)
    else:
        file, variant = arguments
        {"train": time_training, "score": time_scoring}[job](
            json.loads(Path(file).read_text()), variant
        )
