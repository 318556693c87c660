name: Stand-in for actions/cache/restore
description: Brings back the newest file whose key starts with the first restore key. All runs of a check share them.
inputs:
  key: {description: Not used.}
  restore-keys: {description: Prefixes., required: true}
  path: {description: One file., required: true}
outputs:
  cache-matched-key:
    description: The key of what was restored.
    value: ${{ steps.restore.outputs.key }}
runs:
  using: composite
  steps:
    - id: restore
      shell: bash
      env:
        KEYS: ${{ inputs.restore-keys }}
        FILE: ${{ inputs.path }}
      run: |
        prefix=${KEYS%%$'\n'*}
        newest=$(find "$RIG_STORE/.." -maxdepth 1 -name "cache-${prefix//\//_}*" | sort -V | tail -1)
        if [[ $newest ]]; then
          install -D -m 644 "$newest" "$FILE"
          echo "key=${newest##*/cache-}" >> "$GITHUB_OUTPUT"
        fi
