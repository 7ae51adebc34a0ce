# Checks a self-hosted GPU runner, and then gates a pull request on kernel speed.
# Copy it to .github/workflows/. The runner needs cudakit on its PATH.
name: gpu

on:
  pull_request:

permissions:
  contents: read

env:
  KERNEL: path/to/your_kernel.cu # replace this
  BENCH_FLAGS: --n 2^26

defaults:
  run:
    shell: bash

jobs:
  gpu:
    # A self-hosted runner must not run the code of strangers' forks.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, "${{ vars.GPU_RUNNER_LABEL || 'gpu' }}"]
    timeout-minutes: 20
    steps:
      - name: Clear the last run's results
        run: rm -rf results && mkdir results

      - name: Check the runner
        run: cudakit smoke --expect-gpus 1 --save results/smoke.json --junit results/smoke.xml

      - name: Summarise the checks
        if: ${{ !cancelled() }}
        run: cudakit report results/smoke.json --format markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old

      - uses: actions/checkout@v4
        with:
          path: new

      # Both sides are timed now, on this card, so that no stored baseline can go stale.
      - name: Time both versions
        run: |
          read -ra flags <<< "$BENCH_FLAGS"
          for side in old new; do
            (cd "$side" && cudakit bench "$KERNEL" "${flags[@]}" --save "../results/$side.json")
          done

      - name: Fail on a regression
        run: cudakit compare results/old.json results/new.json --max-slowdown 5% --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-results
          path: results
