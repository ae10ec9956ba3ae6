# Four runners share the suite, and a last job answers on the pull request.
name: tests
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable}
      - run: go install github.com/seatrial/seatrial/cmd/seatrial@latest
      - run: seatrial test --shard ${{ matrix.index }}/${{ strategy.job-total }} --json shard-${{ matrix.index }}.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.index }}
          path: shard-${{ matrix.index }}.json

  merge:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      statuses: write
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 2} # a pull request's own commit, for its author
      - uses: actions/setup-go@v5
        with: {go-version: stable}
      - run: go install github.com/seatrial/seatrial/cmd/seatrial@latest
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, merge-multiple: true}
      - run: seatrial merge shard-*.json --notify --junit results.xml
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SMTP_PASSWORD: ${{ secrets.SMTP_PASSWORD }}
