//! Wildcards in names: labels, users, models, repositories. File paths use `globset`.

/// Whether `name` matches `pattern`, in which `*` stands for any text. Case is ignored.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
    let Some((head, tail)) = pattern.rsplit_once('*') else { return pattern == name };
    let mut pieces = head.split('*');
    let middle = name.strip_suffix(tail).and_then(|name| name.strip_prefix(pieces.next()?));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}
