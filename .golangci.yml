version: "2"
run:
  build-tags: [bench]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, gosec, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    usetesting:
      # Clean-ups run after the test's context has ended.
      context-background: false
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and benchmarks start programs, open files and draw numbers of their own choosing.
      - path: (_test\.go|^internal/(api|redis)test/|^bench/)
        linters: [gosec]
    paths: [node_modules]
formatters:
  enable: [gofmt]
