# Checks a self-hosted GPU runner, and then gates a pull request on the cases of cudakit.toml.
# Copy it to .github/workflows/. The runner needs cudakit, nvcc and git on its PATH.
name: gpu

on:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  gpu:
    # A suite file is code that will run, so a self-hosted runner must not take strangers' forks.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, "${{ vars.GPU_RUNNER_LABEL || 'gpu' }}"]
    timeout-minutes: 20
    steps:
      # This is the pull request merged into its base, with that merge's two parents.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      - name: Check the runner
        run: |
          mkdir -p "$RUNNER_TEMP/results"
          cudakit smoke --expect-gpus 1 --save "$RUNNER_TEMP/results/smoke.json" --junit "$RUNNER_TEMP/results/smoke.xml"

      # HEAD^1 is the base as it was merged, so the pull request is all that differs.
      # Exit code 6 means that a case could not be judged, as on a shared GPU, and fails the job.
      # Add --allow-inconclusive to let that pass.
      - name: Check the kernels, and compare them with the base
        run: >
          cudakit test --against HEAD^1 --max-slowdown 2%
          --save "$RUNNER_TEMP/results/kernels.json" --junit "$RUNNER_TEMP/results/kernels.xml"

      - name: Summarise
        if: ${{ !cancelled() }}
        run: |
          for record in "$RUNNER_TEMP"/results/{kernels,smoke}.json; do
            if [ -f "$record" ]; then cudakit report "$record" --format markdown >> "$GITHUB_STEP_SUMMARY"; fi
          done

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-results
          path: ${{ runner.temp }}/results
