"""Detoxify's `unitary/toxic-bert` as a function that `evenhand audit` can call.

It needs PyTorch and transformers beside Evenhand. From this directory:

    evenhand audit toxic_bert:toxicity --data posts.csv --out audit
"""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MODEL_NAME, BATCH_SIZE = "unitary/toxic-bert", 16
tokenizer = AutoTokenizer.from_pretrained(MODEL_NAME)
model = AutoModelForSequenceClassification.from_pretrained(MODEL_NAME).eval()


@torch.inference_mode()
def toxicity(texts: list[str]) -> list[float]:
    token_ids = tokenizer(texts, truncation=True).input_ids
    order = torch.tensor([len(row) for row in token_ids]).argsort()
    scores = torch.zeros(len(texts))
    for indices in order.split(BATCH_SIZE):
        batch = tokenizer.pad(
            {"input_ids": [token_ids[index] for index in indices]}, return_tensors="pt"
        )
        scores[indices] = model(**batch).logits[:, model.config.label2id["toxic"]].sigmoid()
    return scores.tolist()
