name: Assay pentest
description: Pentest what a commit changed with your Assay service, and fail the job on a finding
branding:
  icon: shield
  color: blue

inputs:
  api-url:
    description: The service's API URL, such as https://assay.example.com/api/v1
    required: true
  api-key:
    description: An API key with the ci scope
    required: true
  base:
    description: Compare with this commit, not with the last pentest
  commit:
    description: The commit to test; the build's own unless given
  target-url:
    description: A verified domain, or a preview under a verified wildcard
  app-id:
    description: Test this app only
  test-type:
    description: endpoint-selection or custom
  level:
    description: full or priority
  fail-on:
    description: The least severity that fails the job; low unless given
  fail-on-new:
    description: Count only issues first sighted at this commit or on this pull request's branch
    default: "false"
  allow-incomplete:
    description: Pass a completed run that could not test everything
    default: "false"
  wait:
    description: Wait for the verdict
    default: "true"
  timeout:
    description: Stop waiting after this long, such as 45m
  sarif:
    description: Write SARIF to this file
  junit:
    description: Write JUnit XML to this file

outputs:
  scan-id:
    description: The pentest's id

# The runner has its own Node, so the Action installs nothing and leaves the job's PATH unchanged.
runs:
  using: node24
  main: bin/ci-client.mjs
