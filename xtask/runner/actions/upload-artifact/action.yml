name: Stand-in for actions/upload-artifact
description: Like the real one, it loses hidden files and modes, and refuses a name that is taken.
inputs:
  if-no-files-found: {description: As in the real action, default: warn}
  include-hidden-files: {description: As in the real action, default: "false"}
  name: {description: As in the real action, default: artifact}
  overwrite: {description: As in the real action, default: "false"}
  path: {description: One file or folder, required: true}
runs:
  using: composite
  steps:
    - run: source "$GITHUB_ACTION_PATH/run.sh"
      shell: bash
      env:
        HIDDEN: ${{ inputs.include-hidden-files }}
        IF_EMPTY: ${{ inputs.if-no-files-found }}
        NAME: ${{ inputs.name }}
        OVERWRITE: ${{ inputs.overwrite }}
        WANTED: ${{ inputs.path }}
