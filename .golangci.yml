version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, modernize, nilnesserr, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
