# The `sla` command; see docs/advanced/docker.md. BASE needs Python 3.11 or later, with venv.
ARG BASE=python:3.13

FROM ${BASE} AS build
# 0 builds sooner, but the image then compiles Python's bytecode at each start.
ARG PIP_COMPILE=1
COPY . /source
# Under /opt, which sandboxes cannot read: the installation holds the bundled tasks' judges.
# With a folder named wheels in the context, packages come from there and no network is needed.
RUN cd /source \
 && if [ -d wheels ]; then export PIP_NO_INDEX=1 PIP_FIND_LINKS=/source/wheels; fi \
 && python3 -m venv /opt/sla \
 && if [ -d wheels ]; then touch /opt/sla/offline; fi \
 && /opt/sla/bin/pip install --no-cache-dir --constraint requirements.lock '.[postgres]'

FROM ${BASE}
COPY --from=build /opt/sla /opt/sla
# Containers get no hardware counters, so Valgrind counts instructions.
RUN if [ ! -e /opt/sla/offline ] && command -v apt-get; then \
      apt-get update && apt-get install --yes --no-install-recommends valgrind \
      && rm -rf /var/lib/apt/lists/*; \
    fi
RUN useradd --uid 1000 --non-unique --create-home sla \
 && install --directory --owner sla /work \
 && ln --symbolic /opt/sla/bin/sla /usr/local/bin/sla
USER sla
WORKDIR /work
ENTRYPOINT ["sla"]
CMD ["--help"]
