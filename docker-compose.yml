services:
  hfexpire:
    build: .
    ports:
      - "127.0.0.1:8080:8080"
    environment:
      REDIS_URL: redis://redis:6379
      # The port is published on loopback only. Before you widen that, set
      # HFEXPIRE_TOKEN in your shell and remove HFEXPIRE_NO_AUTH.
      HFEXPIRE_NO_AUTH: "true"
      HFEXPIRE_TOKEN:
      HFEXPIRE_ALLOWED_HOSTS: hfexpire
    depends_on:
      redis:
        condition: service_healthy
    read_only: true
    restart: unless-stopped

  redis:
    image: redis:7.2.11-alpine
    command: ["redis-server", "--appendonly", "yes", "--maxmemory-policy", "noeviction"]
    ports:
      - "127.0.0.1:6379:6379"
    volumes:
      - redis-data:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  redis-data:
