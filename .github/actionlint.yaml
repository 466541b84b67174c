paths:
  # dist writes this file, and refuses to release if it was edited. Only its style of shell is let through.
  .github/workflows/release.yml:
    ignore:
      - 'shellcheck reported issue in this script: SC\d+:(info|style):'
