"""Score texts over REST, on TF Serving or `evenhand serve`.

python rest_client.py http://127.0.0.1:8501/v1/models/exist2 "What a lovely morning"
"""

import sys

import requests

model_url, *texts = sys.argv[1:]
response = requests.post(f"{model_url}:predict", json={"instances": texts}, timeout=30)
response.raise_for_status()
for prediction in response.json()["predictions"]:
    print(prediction["label"], f"{prediction['harmful']:.3f}")
