name: Stand-in for actions/download-artifact
description: Copies what the upload stand-in stored.
inputs:
  name: {description: As in the real action, required: true}
  path: {description: As in the real action, default: .}
runs:
  using: composite
  steps:
    - run: mkdir -p "$FOLDER" && cp -R "$RIG_STORE/artifacts/${NAME:?}/." "$FOLDER"
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        NAME: ${{ inputs.name }}
