# The build image needs cargo, a C compiler, the static C library and CA certificates. The runtime image needs nothing.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
# crt-static goes to the last crate alone, because procedural macros can't be built with it.
# Packed relocations make the binary 0.45 MB smaller, and need glibc 2.36 or later in the build image.
# Without touch, cargo would take a cached build for current whenever the sources are older than it.
RUN --mount=type=cache,id=memgap-${TARGETARCH},target=/src/target \
    touch src/*.rs && \
    cargo rustc --locked --profile image --bin memgap -- \
      -C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs \
      -C symbol-mangling-version=v0 -C link-arg=-Wl,-T,layout.ld && \
    cp target/image/memgap /memgap

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=memgap org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /memgap /usr/local/bin/memgap
# For https to a store of history.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /usr/share/doc/memgap/LICENSE
ENV PATH=/usr/local/bin:/usr/bin:/bin
USER 65534:65534
EXPOSE 10078
ENTRYPOINT ["memgap"]
CMD ["serve"]
