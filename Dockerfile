# docker build --build-arg VERSION="$(git describe --tags --always)" -t ldfpg .
# GPU workers need the target that has cuBLAS. The chart looks for it under the same tag with "-cuda" added:
# docker build --build-arg VERSION="$(git describe --tags --always)" --target cuda -t ldfpg:0.1.0-cuda .
ARG BASE=debian:stable-slim
# Unverified: this tag has not been pulled, nor the target built. CUDA 12.4 is the release that goes with driver R550.
ARG CUDA_BASE=nvidia/cuda:12.4.1-runtime-ubuntu22.04

FROM golang:1.27.3 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=""
# Without cgo, the program does not need the glibc of this image, which may be newer than that of the others.
RUN CGO_ENABLED=0 GOEXPERIMENT=simd go build -trimpath \
    -ldflags="-s -X github.com/ldfpg/ldfpg/internal/version.stamped=${VERSION}" -o /ldfpg ./cmd/ldfpg

FROM ${CUDA_BASE} AS cuda
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /ldfpg /usr/local/bin/
RUN install -d -o 65532 -g 65532 /scratch
USER 65532:65532
ENV LDFPG_HOME=/scratch
WORKDIR /scratch
ENTRYPOINT ["ldfpg"]

# The last target is the default.
FROM ${BASE} AS cpu
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /ldfpg /usr/local/bin/
RUN install -d -o 65532 -g 65532 /scratch
USER 65532:65532
ENV LDFPG_HOME=/scratch
WORKDIR /scratch
ENTRYPOINT ["ldfpg"]
