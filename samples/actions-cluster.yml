# One runner builds, the cluster tests, and the pull request gets the answer.
name: tests
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  statuses: write
concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 2} # a pull request's own commit, for its author
      - uses: actions/setup-go@v5
        with: {go-version: stable}
      - run: go install github.com/seatrial/seatrial/cmd/seatrial@latest
      - run: printenv CONFIG > "$RUNNER_TEMP/kubeconfig"
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      # With exec, the signal of a cancelled job reaches seatrial, which cancels the run.
      - run: exec seatrial test --on kubernetes --notify --junit results.xml
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
          SMTP_PASSWORD: ${{ secrets.SMTP_PASSWORD }}
