//! The logs and artifacts of workflow runs.

use std::io::{Cursor, Read};

use super::call::Call;
use super::trim::Answer;
use crate::ReadError;
use crate::filter::Content;

const DEFAULT_LINES: u64 = 500;
/// The most bytes that are unpacked of one artifact.
const UNPACKED_LIMIT: u64 = 16 << 20;
const MOST_FILES: usize = 1000;

/// The end of one job's log, or of the log of each job in a run.
pub(super) async fn job_logs(call: &Call<'_>) -> Result<Answer, ReadError> {
    if call.arguments.has("job_id") {
        return tail(call).await;
    }
    if !call.arguments.has("run_id") {
        return Err(ReadError::Invalid("give `job_id` or `run_id`".into()));
    }
    let listing = call.with("perPage", 100).with("page", 1);
    let mut answer = listing.get("/repos/{owner}/{repo}/actions/runs/{run_id}/jobs", None).await?;
    let mut logs = String::new();
    for job in answer.take_json()["jobs"].as_array().into_iter().flatten() {
        let has_failed = matches!(job["conclusion"].as_str(), Some("failure" | "timed_out"));
        if has_failed || (!call.arguments.is("failed_only", true) && job["conclusion"] != "skipped") {
            logs += &format!("=== job {} {}: {}\n", job["id"], job["name"], job["conclusion"]);
            match tail(&call.with("job_id", job["id"].clone())).await.map(|log| log.content) {
                Ok(Content::Bytes(log)) => logs += &String::from_utf8_lossy(&log),
                Ok(Content::Json(log)) => logs += &format!("{log}\n"),
                Err(withheld @ ReadError::Withheld(_)) => return Err(withheld),
                Err(error) => logs += &format!("[{error}]\n"),
            }
        }
    }
    Ok(answer.with_text(if logs.is_empty() { "No job of this run has such a log.".into() } else { logs }))
}

async fn tail(call: &Call<'_>) -> Result<Answer, ReadError> {
    let answer = call.get("/repos/{owner}/{repo}/actions/jobs/{job_id}/logs", None).await?;
    let Content::Bytes(log) = &answer.content else { return Ok(answer) };
    let log = String::from_utf8_lossy(log);
    let lines: Vec<_> = log.trim_start_matches('\u{feff}').lines().collect();
    let skipped = lines.len().saturating_sub(call.arguments.number("tail_lines").unwrap_or(DEFAULT_LINES) as usize);
    let mut kept =
        if skipped > 0 { format!("[{skipped} earlier lines; raise `tail_lines` for them]\n") } else { String::new() };
    for line in &lines[skipped..] {
        let is_time = |start: &str| start.len() == 28 && start.ends_with('Z');
        kept.extend([line.split_once(' ').filter(|(start, _)| is_time(start)).map_or(*line, |(_, rest)| rest), "\n"]);
    }
    Ok(answer.with_text(kept))
}

/// The text files in an artifact, one after another.
pub(super) async fn artifact(call: &Call<'_>) -> Result<Answer, ReadError> {
    let answer = call.get("/repos/{owner}/{repo}/actions/artifacts/{resource_id}/zip", None).await?;
    let Content::Bytes(archive) = &answer.content else { return Ok(answer) };
    let text = unpack(archive).map_err(|error| ReadError::Invalid(format!("the artifact cannot be read: {error}")))?;
    Ok(answer.with_text(text))
}

fn unpack(archive: &[u8]) -> zip::result::ZipResult<String> {
    let (mut archive, mut text, mut room) =
        (zip::ZipArchive::new(Cursor::new(archive))?, String::new(), UNPACKED_LIMIT);
    for index in 0..archive.len() {
        if room == 0 || index == MOST_FILES {
            text += &format!("[the rest is past the limit of {} MiB or {MOST_FILES} files]\n", UNPACKED_LIMIT >> 20);
            break;
        }
        let (mut file, mut bytes) = (archive.by_index(index)?, Vec::new());
        if file.is_file() {
            room -= (&mut file).take(room).read_to_end(&mut bytes)? as u64;
            text += &format!("=== {} ({} bytes)\n", String::from_utf8_lossy(file.name_raw()), file.size());
            if !bytes.contains(&0) {
                text.extend([
                    &*String::from_utf8_lossy(&bytes),
                    if (bytes.len() as u64) < file.size() { "[cut]\n" } else { "\n" },
                ]);
            }
        }
    }
    Ok(text)
}
