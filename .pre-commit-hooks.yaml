# Both are verbose, since a hook that passes is otherwise silent and "too short to tell" would look clean.
- id: gtcw
  name: GTCW (staged lines)
  description: Fails if the staged lines carry your team's watermark and are not acknowledged
  entry: gtcw scan --staged
  language: python
  pass_filenames: false
  stages: [pre-commit]
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: gtcw-files
  name: GTCW (whole files)
  description: Fails if the files carry your team's watermark anywhere that is not acknowledged
  entry: gtcw scan --force-exclude
  args: [--]
  language: python
  types_or: [c, c++, go, java, javascript, jsx, jupyter, markdown, pyi, python, rust, ts, tsx]
  require_serial: true
  stages: [pre-commit, pre-push, manual]
  verbose: true
  minimum_pre_commit_version: 3.2.0
