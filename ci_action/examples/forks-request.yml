# The first half of the recipe for forks. Its only purpose is to start forks-check.yml.
name: GTCW request

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]

permissions: {}

concurrency:
  group: gtcw-request-${{ github.ref }}

jobs:
  request:
    name: Request a check
    runs-on: ubuntu-latest
    steps:
      - run: echo "The result appears as the check named GTCW."
