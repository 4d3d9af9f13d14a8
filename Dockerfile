FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/hfexpire ./cmd/server \
 && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hfexpire /hfexpire
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The embedded store saves to a volume, never to the container's own layer.
VOLUME /data
# This address needs HFEXPIRE_TOKEN, or HFEXPIRE_NO_AUTH=true.
ENV HFEXPIRE_LISTEN=:8080 HFEXPIRE_DATA_DIR=/data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=6s --start-period=5s CMD ["/hfexpire", "healthcheck"]
ENTRYPOINT ["/hfexpire"]
