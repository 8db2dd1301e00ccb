FROM python:3.12-slim-bookworm AS build
WORKDIR /source
# Every locked package is fetched and checked against its hash. The install then has only these
# to choose from, and takes just what Podyard needs to run.
COPY requirements.lock ./
RUN pip download --require-hashes --requirement requirements.lock --dest /wheels
COPY pyproject.toml README.md ./
COPY dashboard dashboard
COPY placement placement
COPY templates templates
RUN python -m venv --without-pip /opt/podyard \
    && pip --python /opt/podyard/bin/python install --no-index --find-links /wheels .

FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data podyard \
    && install --directory --owner podyard --group podyard /data
COPY --from=build /opt/podyard /opt/podyard
ENV PATH=/opt/podyard/bin:$PATH PODYARD_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 8000
CMD ["podyard", "web", "--host", "0.0.0.0"]
