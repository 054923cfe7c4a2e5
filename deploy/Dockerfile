# From the repository's root: docker build -f deploy/Dockerfile -t segue .
FROM python:3.11-slim AS build
# Extras to install, such as "registry,aws"; the languages whose models are built in; and "none" for no writer.
ARG EXTRAS=""
ARG LANGUAGES="en fr"
ARG WRITER="embedded"
ENV PATH=/opt/segue/bin:$PATH XDG_CACHE_HOME=/opt/segue/cache HF_HOME=/tmp/hub
WORKDIR /source
COPY pyproject.toml README.md LICENSE CREDITS.md requirements.lock ./
COPY segue segue
RUN python -m venv /opt/segue && pip install --no-cache-dir --constraint requirements.lock ".[$EXTRAS]"
RUN python -I -c "import sys, segue; [segue.Engine(segue.Options(language=code)) for code in sys.argv[1:]]" $LANGUAGES
RUN python -I -c "import sys, segue.writer as w; w.open_writer(w.WriterOptions(sys.argv[1]))" "$WRITER"
# Libraries make parts of the cache private to root, and the image runs as another user.
RUN mkdir -p "$XDG_CACHE_HOME" && chmod -R a+rX "$XDG_CACHE_HOME"

FROM python:3.11-slim
ARG WRITER="embedded"
COPY --from=build /opt/segue /opt/segue
RUN install -d -o 10001 -g 10001 /data
ENV PATH=/opt/segue/bin:$PATH XDG_CACHE_HOME=/opt/segue/cache HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 \
    SEGUE_METRICS_HOST=0.0.0.0 SEGUE_METRICS_PORT=9464 SEGUE_DATA=/data SEGUE_WRITER=$WRITER
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["segue"]
CMD ["serve"]
