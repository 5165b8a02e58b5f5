# From the top of a clone: docker build -f docs/Dockerfile -t licensehook .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -o /image/licensehook \
      -ldflags "-s -w -X github.com/licensehook/licensehook/server.version=$VERSION" . \
    && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/licensehook /licensehook
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /marks
USER 65532:65532
# The database, the first admin token and temporary files go here, so the rest may be read-only.
ENV TMPDIR=/data SQLITE_TMPDIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=5m CMD ["/licensehook", "health"]
ENTRYPOINT ["/licensehook"]
CMD ["serve"]
