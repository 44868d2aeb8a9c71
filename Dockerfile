# docker build --build-arg VERSION="$(git describe --tags --always)" -t ldfpg .
# For GPU workers, build on an image that has cuBLAS: --build-arg BASE=nvidia/cuda:12.8.1-runtime-ubuntu24.04
ARG BASE=debian:stable-slim

FROM golang:1.27.3 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=""
RUN GOEXPERIMENT=simd go build -trimpath -ldflags="-s -X github.com/ldfpg/ldfpg/internal/version.stamped=${VERSION}" -o /ldfpg ./cmd/ldfpg

FROM ${BASE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /ldfpg /usr/local/bin/
RUN install -d -o 65532 -g 65532 /scratch
USER 65532:65532
ENV LDFPG_HOME=/scratch
WORKDIR /scratch
ENTRYPOINT ["ldfpg"]
