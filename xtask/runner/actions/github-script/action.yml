name: Stand-in for actions/github-script
description: Runs the script as the real action does, as the body of an async function. Of `core` it has one method.
inputs:
  script: {description: As in the real action, required: true}
runs:
  using: composite
  steps:
    - run: |
        node -e '
          const core = { setFailed: (message) => { console.log(`::error::${message}`); process.exitCode = 1; } };
          new (async () => {}).constructor("require", "core", process.env.SCRIPT)(require, core);
        '
      shell: bash
      env:
        SCRIPT: ${{ inputs.script }}
