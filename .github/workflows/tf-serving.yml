name: TF Serving
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Train and push a model on the sample
        run: make run
      - name: Start TF Serving
        run: |
          sed -i 's/exist2/exist2-sample/' serving/tf-serving/models.config
          docker compose -f serving/tf-serving/compose.yaml up --build --detach
          curl --fail --retry 60 --retry-delay 2 --retry-all-errors \
            http://127.0.0.1:8501/v1/models/exist2-sample/metadata
      - name: Run the conformance tests
        run: |
          .venv/bin/pytest tests/serving/server/test_conformance.py \
            --server=http://127.0.0.1:8501/v1/models/exist2-sample --served-model=runs/exist2-small
          .venv/bin/python serving/clients/grpc_client.py 127.0.0.1:8500 exist2-sample "Good morning"
      - if: failure()
        run: docker compose -f serving/tf-serving/compose.yaml logs
