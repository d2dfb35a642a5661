name: dlcov
description: Build with optimization, and fail if the result got harder to debug.
branding: {icon: crosshair, color: red}

inputs:
  build:
    description: >-
      Bash commands that build with -g. Where there is no baseline, they also run in a fresh
      checkout of the commit that the change starts from.
    default: |
      cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
      cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)"
  path:
    description: The directories or files to check, one on each line.
    default: build
  series:
    description: A name for this build configuration. Each job of a matrix needs its own.
    default: ""
  working-directory:
    description: Where to build and check.
    default: .
  accept:
    description: Whether to make this commit the baseline even if it fails.
    default: "false"
  reason:
    description: Why it is accepted, for the history.
    default: ""
  trace:
    description: A file to which the build commands write the JSON of `dlcov trace`.
    default: ""
  require-baseline:
    description: Whether a pull request fails if it has no baseline and its base does not build.
    default: "true"
  sarif:
    description: "Whether to upload findings to code scanning. Needs security-events: write."
    default: "false"
  install-from:
    description: What pip installs, such as a wheel's URL. By default, this action's own source.
    default: ""
  python:
    description: Python 3.11 or later, as a command. By default, actions/setup-python provides it.
    default: ""

outputs:
  status:
    description: passed, failed, no-baseline or accepted. Empty if nothing could be measured.
    value: ${{ steps.check.outputs.status }}
  json:
    description: The path of the result as JSON.
    value: ${{ steps.check.outputs.json }}
  report:
    description: The directory of the HTML report.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      if: ${{ !inputs.python }}
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false

    - id: names
      name: Name the caches
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        INSTALL_FROM: ${{ inputs.install-from }}
        CONFIGURATION: ${{ inputs.series }} ${{ inputs.working-directory }} ${{ inputs.path }}
        SERIES: ${{ inputs.series }}
      run: |
        digest() { git hash-object --stdin | cut -c1-12; }
        program=$({
          echo "$PYTHON $("$PYTHON" -VV) $INSTALL_FROM"
          find "$GITHUB_ACTION_PATH"/{dlcov,compiler,migrations,pyproject.toml} -type f -print0 |
            sort -z | xargs -0 cat
        } | digest)
        job=$(printf %s "${SERIES:-$GITHUB_JOB}" | tr -c 'A-Za-z0-9_.' -)
        history=$(git rev-parse --show-toplevel)/.dlcov
        {
          echo "program=$RUNNER_TEMP/dlcov-$program"
          echo "program-key=dlcov-program-$RUNNER_OS-$RUNNER_ARCH-$program"
          echo "job=$job-$(echo "$GITHUB_JOB $CONFIGURATION" | digest)"
          echo "history=$history"
        } >>"$GITHUB_OUTPUT"

    - id: installed
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.names.outputs.program }}
        key: ${{ steps.names.outputs.program-key }}

    - name: Install dlcov
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        INSTALL_FROM: ${{ inputs.install-from }}
        PROGRAM: ${{ steps.names.outputs.program }}
      run: |
        if ! "$PROGRAM/bin/dlcov" --version 2>/dev/null; then
          "$PYTHON" -m venv --clear "$PROGRAM"
          "$PROGRAM/bin/pip" install --quiet "${INSTALL_FROM:-$GITHUB_ACTION_PATH}"
        fi

    - if: ${{ steps.installed.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.names.outputs.program }}
        key: ${{ steps.names.outputs.program-key }}

    - uses: actions/cache/restore@v6
      with:
        path: ${{ steps.names.outputs.history }}
        key: dlcov-${{ steps.names.outputs.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: dlcov-${{ steps.names.outputs.job }}-

    - id: check
      name: Build and check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DLCOV_CI_PROGRAM: ${{ steps.names.outputs.program }}
        DLCOV_CI_HISTORY: ${{ steps.names.outputs.history }}
        DLCOV_CI_BUILD: ${{ inputs.build }}
        DLCOV_CI_PATHS: ${{ inputs.path }}
        DLCOV_CI_SERIES: ${{ inputs.series }}
        DLCOV_CI_ACCEPT: ${{ inputs.accept }}
        DLCOV_CI_REASON: ${{ inputs.reason }}
        DLCOV_CI_TRACE: ${{ inputs.trace }}
        DLCOV_CI_REQUIRE: ${{ inputs.require-baseline }}
        DLCOV_CI_TARGET: ${{ github.base_ref || github.event.merge_group.base_ref || github.event.repository.default_branch || github.ref_name }}
        DLCOV_CI_PREVIOUS: ${{ github.event.before }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/dlcov-result-XXXXXX")
        options=(--build "$DLCOV_CI_BUILD" --report "$out/report")
        options+=(--target "${DLCOV_CI_TARGET#refs/heads/}" --previous "$DLCOV_CI_PREVIOUS")
        options+=(--format text --format github --format markdown="$GITHUB_STEP_SUMMARY")
        options+=(--format json="$out/dlcov.json" --format sarif="$out/dlcov.sarif")
        [ -z "$DLCOV_CI_SERIES" ] || options+=(--series "$DLCOV_CI_SERIES")
        [ "$DLCOV_CI_ACCEPT" != true ] || options+=(--accept --reason "$DLCOV_CI_REASON")
        [ -z "$DLCOV_CI_TRACE" ] || options+=(--trace "$DLCOV_CI_TRACE")
        [ "$DLCOV_CI_REQUIRE" != false ] || options+=(--no-require-baseline)
        options+=(--)
        while read -r path; do [ -z "$path" ] || options+=("$path"); done <<<"$DLCOV_CI_PATHS"

        code=0
        PATH=$PATH:$DLCOV_CI_PROGRAM/bin "$DLCOV_CI_PROGRAM/bin/dlcov" ci "${options[@]}" || code=$?
        {
          if [ -f "$out/dlcov.json" ]; then
            status='import json, sys; print("status=" + json.load(sys.stdin)["status"])'
            "$DLCOV_CI_PROGRAM/bin/python" -c "$status" <"$out/dlcov.json"
            echo "json=$out/dlcov.json"
            echo "sarif=$out/dlcov.sarif"
          fi
          [ ! -d "$out/report" ] || echo "report=$out/report"
          [ ! -d "$DLCOV_CI_HISTORY" ] || echo "recorded=true"
        } >>"$GITHUB_OUTPUT"
        exit "$code"

    # Only the default branch saves: another's own cache would hide the default branch's newer ones
    # from it. A scheduled run, whose event may name no repository, is always on that branch.
    - if: ${{ !cancelled() && steps.check.outputs.recorded && !github.base_ref && github.ref_name == (github.event.repository.default_branch || github.ref_name) }}
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.names.outputs.history }}
        key: dlcov-${{ steps.names.outputs.job }}-${{ github.run_id }}-${{ github.run_attempt }}

    - if: ${{ !cancelled() && steps.check.outputs.report && steps.check.outputs.status == 'failed' }}
      uses: actions/upload-artifact@v7
      with:
        name: dlcov-${{ steps.names.outputs.job }}
        path: ${{ steps.check.outputs.report }}
        overwrite: true

    - if: ${{ !cancelled() && steps.check.outputs.sarif && inputs.sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
