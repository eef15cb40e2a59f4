//! The one place that writes files, and what it refuses to replace.

use super::input::{job_of, output_stem};
use super::output;
use super::record::{self, Record};
use anyhow::{Context, bail, ensure};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use tempfile::NamedTempFile;

/// As Linux has it.
const MAX_LINKS: usize = 40;
const TEMPORARY: &str = ".tmp";

/// Every file and folder that this command has read.
static INPUTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static UNSAVED: AtomicBool = AtomicBool::new(false);

pub fn note_input(path: &Path) {
    let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    INPUTS.lock().expect("nothing panics with the lock").extend(path.canonicalize());
}

/// Warns of a file that could not be saved. The command goes on to its answer, and then exits with 2.
pub fn or_warn<T>(saved: anyhow::Result<T>) -> Option<T> {
    let warn = |error: &anyhow::Error| {
        UNSAVED.store(true, Ordering::Relaxed);
        output::warn(&format!("warning: not saved: {error:#}"));
    };
    saved.inspect_err(warn).ok()
}

pub fn any_unsaved() -> bool {
    UNSAVED.load(Ordering::Relaxed)
}

/// What a path leads to.
enum WriteTarget {
    Absent(PathBuf),
    Regular(PathBuf, fs::Metadata),
    /// A pipe, a device or an open descriptor, which is written into and never replaced.
    Stream(PathBuf),
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn target(path: &Path) -> anyhow::Result<WriteTarget> {
    let mut end = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&end).canonicalize().unwrap_or_default();
        if folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev")) {
            return Ok(WriteTarget::Stream(end));
        }
        match fs::symlink_metadata(&end) {
            Ok(found) if found.is_symlink() => end = folder.join(fs::read_link(&end)?),
            Ok(found) if found.is_dir() => bail!("it is a folder"),
            Ok(found) if found.is_file() => return Ok(WriteTarget::Regular(end.canonicalize()?, found)),
            Ok(_) => return Ok(WriteTarget::Stream(end)),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(WriteTarget::Absent(end)),
            Err(error) => return Err(error.into()),
        }
    }
    bail!("its links go round in a circle")
}

fn is_input(file: &Path) -> bool {
    INPUTS.lock().expect("nothing panics with the lock").iter().any(|input| file.starts_with(input))
}

/// Where to write `path`, if that may be done. `is_ours` judges a file that is there.
fn permit(path: &Path, force: bool, is_ours: impl Fn(&Path) -> bool) -> anyhow::Result<WriteTarget> {
    let shown = path.display();
    let target = target(path).with_context(|| format!("cannot write {shown}"))?;
    if let WriteTarget::Regular(file, found) = &target {
        ensure!(!is_input(file), "{shown} is an input of this command. Choose another name");
        ensure!(!shufflesim::is_event_log(file), "{shown} is an event log. Choose another name");
        ensure!(
            force || is_ours(file) && !found.permissions().readonly(),
            "{shown} exists, and is not a result as shufflesim wrote it. Choose another name, or replace it with --force"
        );
    }
    Ok(target)
}

pub fn temporary_in(folder: &Path, prefix: &str) -> std::io::Result<NamedTempFile<File>> {
    fs::create_dir_all(folder)?;
    // `make_in` gives the usual permissions, where a plain temporary file is private.
    tempfile::Builder::new().prefix(prefix).make_in(folder, |path| File::create_new(path))
}

/// Writes every file or none: each is complete beside its place before the first is moved there.
fn write(files: Vec<(&Path, WriteTarget, &[u8])>, prefix: &str) -> anyhow::Result<()> {
    let cannot = |path: &Path| format!("cannot write {}", path.display());
    let stage = |end: &Path, old: Option<&fs::Metadata>, bytes: &[u8]| -> std::io::Result<_> {
        let mut file = temporary_in(folder_of(end), prefix)?;
        if let Some(old) = old {
            // Only root may give a file away, and only root needs to.
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        Ok(file.into_temp_path())
    };
    let (mut staged, mut streams) = (Vec::new(), Vec::new());
    for (path, target, bytes) in files {
        match target {
            WriteTarget::Absent(end) => {
                staged.push((stage(&end, None, bytes).with_context(|| cannot(path))?, end, path))
            }
            WriteTarget::Regular(end, old) => {
                staged.push((stage(&end, Some(&old), bytes).with_context(|| cannot(path))?, end, path))
            }
            WriteTarget::Stream(end) => streams.push((end, path, bytes)),
        }
    }
    for (end, path, bytes) in streams {
        File::options().append(true).open(end).and_then(|mut it| it.write_all(bytes)).with_context(|| cannot(path))?;
    }
    staged.into_iter().try_for_each(|(file, end, path)| file.persist(end).with_context(|| cannot(path)))
}

/// Fails now if a scenario could not be saved there later.
pub fn check_document(path: &Path, force: bool) -> anyhow::Result<()> {
    permit(path, force, |_| false).map(drop)
}

/// Saves scenarios or lessons. They are the user's from then on, so only `force` replaces one.
pub fn save_documents(files: &[(impl AsRef<Path>, &[u8])], force: bool) -> anyhow::Result<()> {
    let each = files.iter().map(|(path, bytes)| Ok((path.as_ref(), permit(path.as_ref(), force, |_| false)?, *bytes)));
    write(each.collect::<anyhow::Result<_>>()?, TEMPORARY)
}

/// The charts, tables or report of one run, which together replace those of the run before.
pub struct Results {
    pub folder: PathBuf,
    /// What the runs that replace each other have in common, such as `job-sweep`.
    pub run: String,
    force: bool,
    /// Whose results they are, as `job_of` says it.
    job: Option<String>,
}

/// A name within the folder, and its bytes.
pub type ResultFile = (String, Vec<u8>);

impl Results {
    pub fn new(folder: PathBuf, run: &str, force: bool) -> Self {
        Self { folder, run: run.into(), force, job: None }
    }

    /// The results of the job in `file`, and their stem. `place` makes a folder and a run of a stem. That is the
    /// file's name, with a number after it where another job's results have that name already.
    pub fn of_job(file: &Path, force: bool, place: impl Fn(&str) -> (PathBuf, String)) -> (Self, String) {
        let (first, job) = (output_stem(file), job_of(file));
        let is_free = |stem: &String| {
            let (folder, run) = place(stem);
            // No stem helps where the user has chosen the place.
            place("") == place(stem) || Record::read(&folder).other_job(&run, &job).is_none()
        };
        let mut stems = std::iter::once(first.clone()).chain((2..).map(|nth| format!("{first}-{nth}")));
        let stem = stems.find(is_free).expect("the numbers do not end");
        let (folder, run) = place(&stem);
        (Self { folder, run, force, job: Some(job) }, stem)
    }

    /// Makes the folder, and fails now, before the long work, if files of these names could not be saved later.
    pub fn check(&self, names: &[impl AsRef<str>]) -> anyhow::Result<()> {
        let record = Record::read(&self.folder);
        for name in names.iter().map(AsRef::as_ref) {
            permit(&self.folder.join(name), self.force, |file| record.has(name, file))?;
        }
        temporary_in(&self.folder, TEMPORARY)
            .map(drop)
            .with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    /// Gives the paths that were written.
    pub fn save(&self, files: &[ResultFile]) -> anyhow::Result<Vec<PathBuf>> {
        let paths: Vec<PathBuf> = files.iter().map(|(name, _)| self.folder.join(name)).collect();
        let permitted = |record: &Record| {
            let each = paths.iter().zip(files).map(|(path, (name, bytes))| {
                let is_ours = |file: &Path| record.has(name, file) || record::holds(file, bytes);
                Ok((path.as_path(), permit(path, self.force, is_ours)?, bytes.as_slice()))
            });
            each.collect::<anyhow::Result<Vec<_>>>()
        };
        // A refusal, or a stream, must not leave a record behind.
        let targets = permitted(&Record::read(&self.folder))?;
        if targets.iter().all(|(_, target, _)| matches!(target, WriteTarget::Stream(_))) {
            return write(targets, TEMPORARY).map(|()| paths.clone());
        }
        let cannot = || format!("cannot write in {}", self.folder.display());
        let mut record = Record::to_write(&self.folder).with_context(cannot)?;
        let targets = permitted(&record)?;
        if let Some(other) = self.job.as_ref().and_then(|job| record.other_job(&self.run, job)) {
            output::warn(&format!(
                "note: this replaces the results of {other} in {}. To keep both, give each its own --out.",
                self.folder.display()
            ));
        }
        let left_over = record.announce(&self.run, self.job.as_deref(), files).with_context(cannot)?;
        write(targets, record::STAGED)?;
        for stale in left_over {
            // Its change may have been made since, and the way back is then still needed.
            let is_rollback = stale.file_stem().is_some_and(|stem| stem == "rollback");
            if !is_rollback && !is_input(&stale.canonicalize()?) {
                fs::remove_file(&stale).with_context(|| format!("cannot remove {}", stale.display()))?;
            }
        }
        Ok(paths)
    }
}
