# The image for every step of the Kubeflow pipeline. From the repository root:
#   docker build -f serving/kubeflow/Dockerfile -t evenhand:VERSION .
# VERSION is the one in pyproject.toml, which `evenhand compile` uses as the default tag.
FROM python:3.14-slim-bookworm
# With --build-arg GPU=1, TensorFlow's CUDA libraries too.
ARG GPU=""
WORKDIR /opt/evenhand
COPY requirements.lock .
RUN pip install --no-cache-dir --no-deps -r requirements.lock \
    && if [ -n "$GPU" ]; then pip install --no-cache-dir -c requirements.lock "tensorflow[and-cuda]"; fi
COPY . .
RUN pip install --no-cache-dir --no-deps --no-build-isolation .
# Downloads are cached here, whichever user the cluster runs the pod as.
ENV HOME=/tmp
WORKDIR /tmp
