# SQLite on a volume, behind your own proxy. Setting this up: deploying.md, beside this file.
name: licensehook
services:
  licensehook:
    build:
      context: ..
      dockerfile: docs/Dockerfile
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081", "127.0.0.1:9090:9090"]
    environment:
      LICENSEHOOK_ENVIRONMENT: sandbox
      LICENSEHOOK_SECRET_FILE: /secrets/secret
      LICENSEHOOK_API_KEY_FILE: /secrets/api-key
      LICENSEHOOK_MARK_DIRECTORY: /marks
      # Inside the container these have to bind every interface. The host publishes them on loopback only.
      LICENSEHOOK_CONSOLE_ADDR: ":8081"
      LICENSEHOOK_GRPC_ADDR: ":9090"
      LICENSEHOOK_ENCRYPTED_ELSEWHERE: "true"
    volumes:
      - data:/data
      - marks:/marks
      # A whole folder, so that a file which is replaced in it is seen.
      - /etc/licensehook/secrets:/secrets:ro
volumes:
  data:
  marks:
