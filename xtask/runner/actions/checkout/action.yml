name: Stand-in for actions/checkout
description: Fetches from the twin with the job's token.
inputs:
  fetch-depth: {description: As in the real action, default: "1"}
  path: {description: As in the real action, default: .}
  ref: {description: As in the real action}
  repository: {description: As in the real action, default: "${{ github.repository }}"}
  sparse-checkout: {description: As in the real action}
  token: {description: As in the real action, default: "${{ github.token }}"}
runs:
  using: composite
  steps:
    - run: source "$GITHUB_ACTION_PATH/run.sh"
      shell: bash
      env:
        DEPTH: ${{ inputs.fetch-depth }}
        FOLDER: ${{ inputs.path }}
        REF: ${{ inputs.ref }}
        REPOSITORY: ${{ inputs.repository }}
        SPARSE: ${{ inputs.sparse-checkout }}
        TOKEN: ${{ inputs.token }}
