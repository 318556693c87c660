name: Stand-in for actions/cache/save
description: Keeps a file. Like the real one, it passes without saving if the key is taken or the cache is read-only.
inputs:
  key: {description: Its name., required: true}
  path: {description: One file., required: true}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        KEY: ${{ inputs.key }}
        FILE: ${{ inputs.path }}
      run: |
        entry=$RIG_STORE/../cache-${KEY//\//_}
        [[ -e $entry || ${RIG_CACHE_READ_ONLY:-} ]] || cp "$FILE" "$entry"
