# The image for `picket compile --image`. From the repository's root:
#   docker build -f pipelines/Dockerfile -t IMAGE .
# For GPUs, add --build-arg EXTRA='tensorflow[and-cuda]'.
FROM python:3.13-slim-trixie
ARG EXTRA=tensorflow
WORKDIR /picket
COPY requirements/tfx.txt requirements.txt
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.14.0 \
    && uv pip install --system --no-cache --compile-bytecode -r requirements.txt "$EXTRA"
COPY pyproject.toml setup.py README.md LICENSE ./
COPY src src
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .
