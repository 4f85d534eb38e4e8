# The second half of the recipe for forks. It runs from the default branch, with the secrets.
# Add no step that checks out the pull request or downloads the first run's artifacts.
# Put the owner of your copy of GTCW and one of its commits in the `uses` line.
name: GTCW check

# The action reads the head as git objects, and runs nothing from it.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [GTCW request]
    types: [completed]

permissions: {}

concurrency:
  group: gtcw-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
  cancel-in-progress: true

jobs:
  check:
    name: Check the pull request
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # for the result on the pull request's head
      pull-requests: write # for the comment
    steps:
      - uses: OWNER/gtcw/ci_action@0000000000000000000000000000000000000000
        with:
          key: ${{ secrets.GTCW_KEY }}
          policy: fail-on-undisclosed
          comment: true
