# Shows marked spans as code scanning alerts.
# Put the owner of your copy of GTCW and one of its commits in the `uses` line.
name: GTCW alerts

on: pull_request

permissions: {}

concurrency:
  group: gtcw-alerts-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gtcw:
    name: GTCW alerts
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # for the upload, in a private repository
      pull-requests: read # for the labels
      security-events: write # for the upload
    steps:
      - id: gtcw
        uses: OWNER/gtcw/ci_action@0000000000000000000000000000000000000000
        with:
          key: ${{ secrets.GTCW_KEY }}
      - if: ${{ !cancelled() && steps.gtcw.outputs.sarif-file }}
        uses: github/codeql-action/upload-sarif@0499de31b99561a6d14a36a5f662c2a54f91beee # v4.31.2
        with:
          sarif_file: ${{ steps.gtcw.outputs.sarif-file }}
          category: gtcw
          # The line numbers are those of the head, not of the merge commit.
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
