use std::cell::RefCell;
use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::problem::Spec;
use crate::tune::rules::Rules;
use crate::{Layout, Problem};

/// Made-up times in the first format, which every release must go on reading.
const VERSION_1: &str = include_str!("../../../tests/data/tuning-v1.json");

thread_local!(static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// A folder, and the path of a file in it that has these contents.
fn file_of(contents: &str) -> (TempDir, PathBuf) {
    if log::set_logger(&Listener).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    while log::max_level() != log::LevelFilter::Warn {
        std::thread::yield_now();
    }
    WARNINGS.take();
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tuning.json");
    fs::write(&path, contents).unwrap();
    (folder, path)
}

fn key(n: usize) -> Key {
    Key::new(&Spec::new(&Problem::<f32>::new(Layout::strided(n, 100_000))).unwrap(), &Rules::default())
}

fn fixture() -> Value {
    serde_json::from_str(VERSION_1).unwrap()
}

fn record(n: usize, winner: &str) -> Record {
    let mut result = fixture()["results"][0].take();
    (result["problem"], result["winner"]) = (json!(key(n)), json!(winner));
    serde_json::from_value(result).unwrap()
}

fn open(path: &Path) -> Store {
    Store::new(Some(path.to_owned()))
}

/// The store warns, keeps the result for itself, and leaves the file as it was.
#[track_caller]
fn assert_left_alone(path: &Path, phrase: &str) {
    let (before, store, new) = (fs::read(path).ok(), open(path), record(7, "native"));
    assert_eq!(store.insert(new.clone()), None);
    assert_eq!(store.find(&key(7)), [new]);
    assert_eq!(fs::read(path).ok(), before);
    let warnings = WARNINGS.take();
    assert!(warnings[0].contains(phrase) && warnings[0].contains(path.to_str().unwrap()), "{warnings:?}");
    store.find(&key(7));
    assert_eq!(WARNINGS.take(), [""; 0], "once is enough");
}

#[test]
fn a_runner_up_that_is_slow_on_poisson_does_not_stand_in() {
    let mut result = fixture()["results"][0].take();
    result["winner"] = json!("native/r9-s1-b4");
    result["candidates"] = json!([
        { "strategy": "native/r9-s1-b4", "median_us": 100.0 },
        { "strategy": "native/r9-s1-o64", "median_us": 100.0, "poisson_us": 110.0 },
        { "strategy": "native/r9-s1-p64", "median_us": 95.0, "poisson_us": 200.0 },
    ]);
    let record: Record = serde_json::from_value(result).unwrap();
    assert_eq!(format!("{:?}", record.choices()), "[native/r9-s1-b4, native/r9-s1-o64]");
}

#[test]
fn a_version_1_file_is_understood() {
    let (_folder, path) = file_of(VERSION_1);
    let [whole, cut_short] = &open(&path).find(&key(300))[..] else { panic!("each GPU has a result") };
    assert_eq!(format!("{:?}", whole.choices()), "[native/r10-s4-b1, native/r13-s5-b1]");
    assert_eq!(format!("{:?}", cut_short.choices()), "[cusparse-strided]");
    assert!(whole.is_as_thorough_as(Duration::MAX));
    assert!(cut_short.is_as_thorough_as(Duration::from_millis(500)));
    assert!(!cut_short.is_as_thorough_as(Duration::from_millis(501)));
    assert_eq!(json!([whole, cut_short]), fixture()["results"]);
    assert_eq!(open(&path).find(&key(304)), []);
    assert_eq!(WARNINGS.take(), [""; 0]);
}

#[test]
fn a_file_that_notepad_saved_is_understood() {
    let (_folder, path) = file_of(&format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")));
    assert_eq!(json!(open(&path).find(&key(300))), fixture()["results"]);
}

#[test]
fn a_result_replaces_its_rival_and_all_else_stays_whole() {
    let mut document = fixture();
    document["note"] = json!("a field of a later release");
    for field in ["gpu", "driver", "nvrtc", "cusparse", "tribatch", "kernels"] {
        let mut other = document["results"][0].clone();
        (other["platform"][field], other["extra"]) = (json!("another"), json!([1, 2.5]));
        document["results"].as_array_mut().unwrap().push(other);
    }
    document["results"].as_array_mut().unwrap().push(json!({ "unreadable": true }));
    let (_folder, path) = file_of(&document.to_string());

    let new = record(300, "cusparse-strided");
    assert_eq!(open(&path).insert(new.clone()), Some(&*path));
    let results = document["results"].as_array_mut().unwrap();
    results.remove(0);
    results.push(json!(new));
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap(), document);
    assert_eq!(open(&path).find(&key(300)).len(), 8);
    assert!(WARNINGS.take()[0].contains("ignoring 1 of"));
}

#[test]
fn writers_side_by_side_lose_nothing_and_readers_see_whole_files() {
    let (_folder, path) = file_of("");
    let early_reader = open(&path);
    assert_eq!(early_reader.find(&key(1)), []);
    std::thread::scope(|scope| {
        for writer in 0..6 {
            let path = &path;
            scope.spawn(move || {
                for n in (1..=4).map(|n| 4 * writer + n) {
                    assert!(open(path).insert(record(n, "native")).is_some());
                    assert_eq!(open(path).find(&key(n)).len(), 1);
                }
            });
        }
    });
    (1..=24).for_each(|n| assert_eq!(early_reader.find(&key(n)), [record(n, "native")]));
}

#[test]
fn missing_folders_are_made() {
    let (folder, _) = file_of("");
    let path = folder.path().join("a/b/results.json");
    assert_eq!(open(&path).find(&key(7)), []);
    open(&path).insert(record(7, "native"));
    assert_eq!(open(&path).find(&key(7)).len(), 1);
    assert_eq!(WARNINGS.take(), [""; 0]);
}

#[test]
fn a_damaged_or_newer_file_is_left_alone() {
    for (contents, phrase) in [
        (&VERSION_1[..VERSION_1.len() / 2], "damaged"),
        ("some notes", "damaged"),
        ("[1]", "damaged"),
        (r#"{"version": 1, "results": 3}"#, "damaged"),
        (r#"{"version": 2, "tables": {}}"#, "version 2"),
        (r#"{"version": 2, "results": []}"#, "version 2"),
    ] {
        assert_left_alone(&file_of(contents).1, phrase);
    }
}

#[test]
fn what_cannot_be_written_is_left_alone() {
    let (folder, path) = file_of(VERSION_1);
    assert_left_alone(folder.path(), "not a regular file");
    assert_left_alone(&path.join("below-a-file.json"), "cannot store");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_left_alone(&path, "read-only");
    assert_eq!(open(&path).find(&key(300)).len(), 2);
}

#[test]
#[cfg(unix)]
fn links_and_permissions_survive_a_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, path) = file_of(VERSION_1);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o660)).unwrap();
    let (link, endless) = (folder.path().join("link"), folder.path().join("endless"));
    symlink("tuning.json", &link).unwrap();
    open(&link).insert(record(7, "native"));
    assert!(link.is_symlink());
    assert_eq!(open(&path).find(&key(7)).len(), 1);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o660);
    symlink(&endless, &endless).unwrap();
    assert_left_alone(&endless, "cannot store");
}

#[test]
fn without_a_file_the_newest_result_is_kept_in_memory() {
    let store = Store::new(None);
    assert_eq!([record(7, "native"), record(7, "cusparse-strided")].map(|new| store.insert(new)), [None; 2]);
    assert_eq!(store.find(&key(7)), [record(7, "cusparse-strided")]);
}
