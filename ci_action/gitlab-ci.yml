# Checks the lines that a merge request adds. It needs two CI/CD variables:
#   GTCW_KEY     the key file's text
#   GTCW_SOURCE  where pip finds GTCW, such as git+https://gitlab.example.com/tools/gtcw.git@COMMIT
gtcw:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - python -I -m pip install --quiet "$GTCW_SOURCE"
  script:
    - git fetch --quiet origin "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    # Without --exit-zero, marked code that is not acknowledged fails the job. "Not checked" always does.
    - gtcw scan --diff FETCH_HEAD --exit-zero --format gitlab --output gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
