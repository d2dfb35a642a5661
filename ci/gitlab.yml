# dlcov for GitLab 17 and later. docs/ci.md shows how to include it.
spec:
  inputs:
    install-from:
      description: What pip installs, such as the URL of a wheel or git+https://HOST/dlcov.git@TAG.
    build:
      description: >-
        Bash commands that build with -g. Where there is no baseline, they also run in a fresh
        checkout of the commit that the change starts from.
    path:
      description: The directories or files to check, one on each line.
      default: build
    image:
      description: An image with your compiler, bash, git, and Python 3.11 or later with venv.
      default: python:3.13
    series:
      description: A name for this build configuration.
      default: ""
    trace:
      description: A file to which the build commands write the JSON of `dlcov trace`.
      default: ""
    job-name:
      description: To check several configurations, include this file with a name for each.
      default: dlcov
      regex: ^[A-Za-z0-9_-]+$
    require-baseline:
      description: Whether a merge request fails if it has no baseline and its base does not build.
      type: boolean
      default: true
---
"$[[ inputs.job-name ]]":
  # GitLab creates no pipeline that has only .post jobs. So these jobs join the pipelines that the
  # project has, and cause none of their own. With no needs, they do not wait for the others.
  stage: .post
  needs: []
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables: {DLCOV_CI_CACHE: pull-push}
    - if: $CI_COMMIT_BRANCH || $CI_MERGE_REQUEST_IID
  image: $[[ inputs.image ]]
  resource_group: $[[ inputs.job-name ]]-$CI_COMMIT_REF_SLUG
  variables:
    GIT_DEPTH: "0"
    DLCOV_CI_CACHE: pull
    DLCOV_CI_ACCEPT: "false"
    DLCOV_CI_INSTALL_FROM: $[[ inputs.install-from ]]
    DLCOV_CI_BUILD: {value: "$[[ inputs.build ]]", expand: false}
    DLCOV_CI_PATHS: $[[ inputs.path ]]
    DLCOV_CI_SERIES: $[[ inputs.series ]]
    DLCOV_CI_TRACE: $[[ inputs.trace ]]
    DLCOV_CI_REQUIRE: require-$[[ inputs.require-baseline ]]
  cache:
    key: $[[ inputs.job-name ]]-history
    paths: [.dlcov]
    policy: $DLCOV_CI_CACHE
    when: always
    unprotect: true  # or merge requests could not read the default branch's history
  # The project's defaults were written for another image.
  before_script: []
  after_script: []
  services: []
  script:
    - rm -rf dlcov-report dlcov-code-quality.json
    - program=$(mktemp -d)
    - python3 -m venv "$program"
    - '"$program/bin/pip" install --quiet "$DLCOV_CI_INSTALL_FROM"'
    - |
      options=(--build "$DLCOV_CI_BUILD" --previous "$CI_COMMIT_BEFORE_SHA")
      options+=(--report dlcov-report --format gitlab=dlcov-code-quality.json)
      [ -z "$DLCOV_CI_SERIES" ] || options+=(--series "$DLCOV_CI_SERIES")
      [ "$DLCOV_CI_ACCEPT" != true ] || options+=(--accept)
      [ -z "$DLCOV_CI_TRACE" ] || options+=(--trace "$DLCOV_CI_TRACE")
      [ "$DLCOV_CI_REQUIRE" != require-false ] || options+=(--no-require-baseline)
      options+=(--)
      while read -r path; do [ -z "$path" ] || options+=("$path"); done <<<"$DLCOV_CI_PATHS"
    - PATH=$PATH:$program/bin "$program/bin/dlcov" ci "${options[@]}"
  artifacts:
    when: always
    paths: [dlcov-report]
    reports:
      codequality: dlcov-code-quality.json

# Start this by hand when the default branch fails and the loss is intended.
"$[[ inputs.job-name ]]-accept":
  extends: $[[ inputs.job-name ]]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  variables:
    DLCOV_CI_CACHE: pull-push
    DLCOV_CI_ACCEPT: "true"
