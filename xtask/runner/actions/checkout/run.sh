# shellcheck shell=bash
git init --quiet "$FOLDER"
cd "$FOLDER" || exit
git remote add origin "$GITHUB_SERVER_URL/$REPOSITORY"

wanted=${REF:-HEAD}
if [[ -z $REF && $REPOSITORY == "$GITHUB_REPOSITORY" ]]; then
  wanted=$GITHUB_REF
fi
extent=("--depth=$DEPTH" origin "$wanted")
if ((DEPTH == 0)); then
  extent=(origin "$wanted" '+refs/heads/*:refs/remotes/origin/*')
fi
login=$(printf 'x-access-token:%s' "$TOKEN" | base64 --wrap=0)
git -c "http.extraHeader=Authorization: Basic $login" fetch --quiet "${extent[@]}"

if [[ $SPARSE ]]; then
  git sparse-checkout set --stdin <<<"$SPARSE"
fi
if [[ $wanted == refs/heads/* ]]; then
  git checkout --quiet -B "${wanted#refs/heads/}" FETCH_HEAD
else
  git checkout --quiet --detach FETCH_HEAD
fi
