# For pull requests from the repository's own branches, the merge queue and pushes.
# Put the owner of your copy of GTCW and one of its commits in the `uses` line.
name: GTCW

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: gtcw-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  gtcw:
    name: GTCW
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: OWNER/gtcw/ci_action@0000000000000000000000000000000000000000
        with:
          key: ${{ secrets.GTCW_KEY }}
          policy: report
          comment: true
