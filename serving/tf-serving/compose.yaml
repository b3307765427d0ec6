services:
  evenhand:
    build: .
    restart: unless-stopped
    read_only: true
    # The server has no authentication, so only this machine can reach it.
    ports:
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    volumes:
      - "${SERVING_DIR:-../../runs/serving}:/models:ro"
      - "./models.config:/config/models.config:ro"
