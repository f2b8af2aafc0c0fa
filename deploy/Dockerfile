# One image for the client, the scheduler and the workers. From the repository's root:
#   docker build -f deploy/Dockerfile -t nld-dask .
# `buildah build` takes the same arguments. BASE may be any image with Python 3.11 or later.
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE} AS build
ARG EXTRAS=s3
COPY . /source
RUN python -m venv /opt/nld \
    && /opt/nld/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM ${BASE}
COPY --from=build /opt/nld /opt/nld
COPY deploy/certificate.sh /usr/local/bin/nld-certificate
COPY deploy/tls.yaml /etc/nld/tls.yaml
# Open to any user id, since compose runs as the owner of the mounted folders.
RUN useradd --uid 10001 --create-home nld \
    && install -d -m 1777 /tls /work
ENV PATH=/opt/nld/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    MPLCONFIGDIR=/tmp/matplotlib
USER 10001
WORKDIR /work
CMD ["nld", "--help"]
