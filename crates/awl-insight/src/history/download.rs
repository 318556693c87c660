//! Fetching one run's jobs and records. An artifact is untrusted: only known names are unpacked, up to a size.

use std::fs;
use std::io::{self, Cursor, Read};
use std::path::Path;

use awl_github::{StatusCode, route};
use awl_policy::{Stage, wire};
use awl_record::{ReadError, Record};
use serde::{Deserialize, Serialize};

use super::History;
use super::index::run_folder;
use crate::{Error, Evidence, Job, Listing};

const LARGEST_ARTIFACT: usize = 64 << 20;
const LARGEST_RECORD: u64 = 128 << 20;
const MOST_FILES: usize = 10_000;
/// Written last, so that its presence means that the folder is complete.
const MANIFEST: &str = "run.v1.json";

#[derive(Deserialize)]
struct Artifact {
    id: u64,
    name: String,
    size_in_bytes: u64,
    expired: bool,
}

/// What a run's folder holds besides its records.
#[derive(Serialize, Deserialize)]
struct Manifest {
    listing: Listing,
    jobs: Vec<Job>,
    /// The id of each artifact that was unpacked, which names its folder, and its call.
    records: Vec<(u64, String)>,
    gaps: Vec<String>,
    bytes: u64,
}

impl Artifact {
    /// The attempt, stage and call in a name such as `awl-record-agent-1-CALL-0.42aic`.
    fn place(&self) -> Option<(u32, Stage, String)> {
        let rest = self.name.strip_prefix(wire::ARTIFACT_PREFIX)?;
        let (stage, rest) =
            Stage::ALL.into_iter().find_map(|stage| Some((stage, rest.strip_prefix(&format!("{stage}-"))?)))?;
        let mut parts: Vec<&str> = rest.split('-').collect();
        parts.pop_if(|last| last.strip_suffix("aic").is_some_and(|credits| credits.parse::<f64>().is_ok()));
        Some((parts.first()?.parse().ok()?, stage, parts[1..].join("-")))
    }
}

impl History {
    /// A run's evidence, from the cache or else from GitHub, and how many bytes it takes on disk.
    pub(super) async fn download(&self, listing: &Listing) -> Result<(Evidence, u64), Error> {
        let folder = run_folder(&self.folder(&listing.repository), listing.id);
        let saved =
            fs::read(folder.join(MANIFEST)).ok().and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
        if let Some(saved) = saved.filter(|saved| saved.listing == *listing && listing.conclusion.is_some()) {
            let mut evidence = Evidence::new(saved.listing, saved.jobs);
            let records =
                saved.records.iter().map(|(id, call)| Record::open(&folder.join(id.to_string())).map(|it| (it, call)));
            if let Ok(records) = records.collect::<Result<Vec<_>, _>>() {
                records.iter().for_each(|(record, call)| evidence.add(record, call));
                evidence.gaps = saved.gaps;
                return Ok((evidence, saved.bytes));
            }
        }

        let _turn = self.permits.acquire().await;
        let mut evidence = Evidence::new(listing.clone(), self.jobs(listing).await?);
        let (mut records, mut bytes) = (Vec::new(), 0);
        for ((attempt, stage, call), artifact) in self.artifacts(&evidence).await? {
            // Each stage's record holds those before it, so the last one is usually all that is needed.
            if evidence.has(stage, attempt, &call) {
                continue;
            }
            match self.fetch(listing, &artifact, &folder.join(artifact.id.to_string())).await? {
                Ok((record, size)) => {
                    evidence.add(&record, &call);
                    records.push((artifact.id, call));
                    bytes += size;
                }
                Err(why) => evidence.gaps.push(format!("the artifact {} {why}", artifact.name)),
            }
        }
        if evidence.passes.is_empty() && evidence.gaps.is_empty() && evidence.had_runners() {
            evidence.gaps.push("it has no record: its artifacts were deleted, or awl did not make this run".into());
        }
        if listing.conclusion.is_none() {
            evidence.gaps.push("it is still running".into());
        }
        let manifest = Manifest {
            listing: listing.clone(),
            jobs: evidence.jobs.clone(),
            records,
            gaps: evidence.gaps.clone(),
            bytes,
        };
        let save = || {
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(MANIFEST), serde_json::to_vec(&manifest)?))
        };
        save().map_err(Error::file(&folder))?;
        Ok((evidence, bytes.max(1)))
    }

    async fn jobs(&self, run: &Listing) -> Result<Vec<Job>, Error> {
        if run.is_skipped() {
            return Ok(Vec::new());
        }
        let request = self.github.get(route!("/repos/{repo}/actions/runs/{id}/jobs", run.repository, run.id));
        let mut jobs: Vec<Job> = request.query("filter", "all").under("jobs").all().await?;
        jobs.retain(|job| job.conclusion.as_deref() != Some("skipped") && job.started_at.is_some());
        // A re-run lists the jobs that it reused again, with their first times.
        jobs.sort_by(|a, b| (a.started_at, &a.name).cmp(&(b.started_at, &b.name)));
        jobs.dedup_by(|a, b| (a.started_at, &a.name) == (b.started_at, &b.name));
        Ok(jobs)
    }

    /// The artifacts that hold records, the latest first.
    async fn artifacts(&self, run: &Evidence) -> Result<Vec<((u32, Stage, String), Artifact)>, Error> {
        let Listing { repository, id, .. } = &run.listing;
        if run.listing.is_skipped() {
            return Ok(Vec::new());
        }
        let request = self.github.get(route!("/repos/{repo}/actions/runs/{id}/artifacts", repository, id));
        let all = request.under("artifacts").all::<Artifact>().await?;
        let mut records: Vec<_> = all.into_iter().filter_map(|artifact| Some((artifact.place()?, artifact))).collect();
        records.sort_by(|(a, _), (b, _)| b.cmp(a));
        Ok(records)
    }

    /// The record and its size, or what is wrong with the artifact for good.
    async fn fetch(
        &self,
        run: &Listing,
        artifact: &Artifact,
        folder: &Path,
    ) -> Result<Result<(Record, u64), String>, Error> {
        let too_large = || format!("is larger than {} MiB", LARGEST_ARTIFACT >> 20);
        if artifact.expired {
            return Ok(Err("has expired".into()));
        } else if artifact.size_in_bytes > LARGEST_ARTIFACT as u64 {
            return Ok(Err(too_large()));
        }
        let request = self.github.get(route!("/repos/{repo}/actions/artifacts/{id}/zip", run.repository, artifact.id));
        let archive = match request.limit(LARGEST_ARTIFACT).bytes().await {
            Err(awl_github::Error::TooLarge { .. }) => return Ok(Err(too_large())),
            Err(error) if error.status() == Some(StatusCode::GONE) => return Ok(Err("has expired".into())),
            Err(error) if error.is_not_found() => return Ok(Err("is gone".into())),
            archive => archive?,
        };
        let size = match unpack(&archive, folder) {
            Ok(size) => size,
            Err(Unpacking::Archive(why)) => return Ok(Err(why)),
            Err(Unpacking::Disk(cause)) => return Err(Error::File { path: folder.to_owned(), cause }),
        };
        Ok(Record::open(folder).map(|record| (record, size)).map_err(|error| match error {
            ReadError::Absent(_) => "holds no finished stage".into(),
            ReadError::Newer(_, version) => format!("has format {version}, which needs a newer awl"),
            ReadError::Damaged(_, cause) => format!("is damaged: {cause}"),
            ReadError::TooLarge(_) => "holds too many values".into(),
            ReadError::Io(_, cause) => format!("cannot be read: {cause}"),
        }))
    }
}

enum Unpacking {
    Archive(String),
    Disk(io::Error),
}

/// Unpacks the stages' files, the prompt and the proposals, as plain files inside `folder`.
fn unpack(archive: &[u8], folder: &Path) -> Result<u64, Unpacking> {
    let damaged = |cause: &dyn std::fmt::Display| Unpacking::Archive(format!("is damaged: {cause}"));
    let oversized =
        || Unpacking::Archive(format!("unpacks to more than {} MiB or {MOST_FILES} files", LARGEST_RECORD >> 20));
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).map_err(|cause| damaged(&cause))?;
    if archive.len() > MOST_FILES {
        return Err(oversized());
    }
    let mut total = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|cause| damaged(&cause))?;
        let Some(path) = entry.enclosed_name().filter(|path| entry.is_file() && is_wanted(path)) else { continue };
        let (room, mut content) = (LARGEST_RECORD - total, Vec::new());
        // The stated size spares the work, but it may be a lie.
        if entry.size() > room
            || entry.take(room + 1).read_to_end(&mut content).map_err(|it| damaged(&it))? as u64 > room
        {
            return Err(oversized());
        }
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(path, &content))
            .map_err(Unpacking::Disk)?;
        total += content.len() as u64;
    }
    Ok(total)
}

/// Only short plain names, at most one folder deep, so that no entry can be in another's way.
fn is_wanted(path: &Path) -> bool {
    let is_of_a_stage = |name: &str| {
        Stage::ALL.iter().any(|stage| [format!("{stage}.json"), format!("{stage}.jsonl")].contains(&name.into()))
    };
    let is_plain = |name: &str| {
        name.len() < 100
            && !name.starts_with('.')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match path.iter().map(|part| part.to_str().unwrap_or("?")).collect::<Vec<_>>()[..] {
        [name] => name == wire::PROMPT_FILE || is_of_a_stage(name),
        ["proposals", name] => is_plain(name),
        _ => false,
    }
}
