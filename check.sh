#!/bin/sh
# Every linter and every test.
set -eu
cd "$(dirname "$0")"
make lint test test-sdk "$@"
