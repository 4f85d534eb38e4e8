name: GTCW
description: Checks the lines that a change adds for your team's GTCW watermark

inputs:
  key:
    description: The key file's text, from a secret. Without it or `remote`, the result is "not checked".
    default: ""
  remote:
    description: The address of a `gtcw serve` that holds the key, to use instead of `key`.
    default: ""
  remote-token:
    description: That server's token, from a secret.
    default: ""
  policy:
    description: "`report`, `fail-on-marked` or `fail-on-undisclosed`."
    default: report
  trailers:
    description: Commit trailers that disclose a change, separated by commas or lines. Each is `Name`, or `Name:` and the start of a value.
    default: Assisted-by, Generated-by
  labels:
    description: Labels that disclose a pull request, separated by commas or lines.
    default: ai-assisted
  comment:
    description: "`true` keeps one comment on the pull request up to date."
    default: "false"
  github-token:
    description: Fetches the commits and calls the API.
    default: ${{ github.token }}

outputs:
  verdict:
    description: "`marked`, `none`, `too-short` or `not-checked`."
    value: ${{ steps.check.outputs.verdict }}
  passed:
    description: "`true` if the change meets the policy."
    value: ${{ steps.check.outputs.passed }}
  undisclosed:
    description: "`true` if marked code was found that nothing discloses."
    value: ${{ steps.check.outputs.undisclosed }}
  findings:
    description: The number of marked spans. It can be 0 when only the added lines taken together are marked.
    value: ${{ steps.check.outputs.findings }}
  json-file:
    description: The path of the JSON report. Empty if nothing was checked.
    value: ${{ steps.check.outputs.json-file }}
  sarif-file:
    description: The path of the SARIF report. Empty if nothing was checked.
    value: ${{ steps.check.outputs.sarif-file }}

# No step runs in the workspace, where a pull request's files could pass for Python modules or a tokenizer.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv gtcw-venv
        gtcw-venv/bin/python -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/..[tokens]"

    - id: check
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GTCW_KEY: ${{ inputs.key }}
        GTCW_TOKEN: ${{ inputs.remote-token }}
        GTCW_GITHUB_TOKEN: ${{ inputs.github-token }}
        GTCW_INPUT_REMOTE: ${{ inputs.remote }}
        GTCW_INPUT_POLICY: ${{ inputs.policy }}
        GTCW_INPUT_TRAILERS: ${{ inputs.trailers }}
        GTCW_INPUT_LABELS: ${{ inputs.labels }}
        GTCW_INPUT_COMMENT: ${{ inputs.comment }}
      run: gtcw-venv/bin/gtcw action
