# Hotdesk for any Linux distribution. docs/guides/container.md has the commands that build and run it.
ARG BASE=debian:12

FROM $BASE AS package
WORKDIR /source
# The packages have a layer of their own, which a change to the source leaves cached.
COPY scripts/lib scripts/lib
RUN bash -c 'source scripts/lib/setup.sh && install_packages $(listed_packages run)'
COPY . .
RUN scripts/package

FROM $BASE
RUN --mount=type=bind,from=package,source=/source/build,target=/build \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        /build/hotdesk_*.deb gnumeric ovmf swtpm tesseract-ocr-eng \
        tesseract-ocr-script-latn && \
    rm -rf /var/lib/apt/lists/*
COPY packaging/container/hotdesk.conf /etc/hotdesk/
COPY packaging/container/entrypoint /usr/local/bin/
ENV HOTDESK_CONFIG=/etc/hotdesk/hotdesk.conf
VOLUME /var/lib/hotdesk
EXPOSE 7480
ENTRYPOINT ["entrypoint"]
CMD ["serve"]
