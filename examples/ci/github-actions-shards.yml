# The gate of github-actions.yml, split across four runners, with one summary.
name: gpu-shards

on:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  shard:
    # A suite file is code that will run, so a self-hosted runner must not take strangers' forks.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, "${{ vars.GPU_RUNNER_LABEL || 'gpu' }}"]
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - run: cudakit smoke --expect-gpus 1
      # Exit code 6 means that a case could not be judged, as on a shared GPU, and fails the job.
      # Add --allow-inconclusive to let that pass.
      - run: cudakit test --against HEAD^1 --shard "$SHARD/4" --save "$RUNNER_TEMP/shard-$SHARD.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json

  # A shard that fails has failed its own job. This one fails if a shard left no record.
  summary:
    needs: shard
    if: ${{ !cancelled() && needs.shard.result != 'skipped' }}
    runs-on: [self-hosted, "${{ vars.GPU_RUNNER_LABEL || 'gpu' }}"]
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - run: cudakit report "$RUNNER_TEMP"/shards/*.json --format markdown >> "$GITHUB_STEP_SUMMARY"
