# shellcheck shell=bash
artifact=$RIG_STORE/artifacts/$NAME
source=${WANTED%$'\n'}
if [[ $source == *[$'\n*']* ]]; then
  echo "::error::the stand-in takes one path with no wildcard"
  exit 1
fi
if [[ ! -e $source || -z $(find "$source" -type f -print -quit) ]]; then
  echo "no files in $source"
  [[ $IF_EMPTY != error ]]
  exit
fi

if [[ $OVERWRITE == true ]]; then
  rm -rf "$artifact"
fi
mkdir "$artifact"
if [[ -d $source ]]; then
  source=$source/.
fi
cp -RL --no-preserve=mode "$source" "$artifact"
if [[ $HIDDEN != true ]]; then
  find "$artifact" -name '.*' -prune -exec rm -rf {} +
fi
find "$artifact" -type d -empty -delete
