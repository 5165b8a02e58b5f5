# From the top of a clone: docker build -f docs/Dockerfile -t licensehook .
# This file has not been run through a Docker engine.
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
USER 65532:65532
# The database and the first admin token go here.
WORKDIR /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/licensehook"]
CMD ["serve"]
