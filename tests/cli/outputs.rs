//! Where results go, and what is left when they cannot.

use std::fs;

use crate::folder::{Folder, SOLVE, assert_says};
use crate::systems::Systems;

fn folder() -> Folder {
    Folder::with_systems(&Systems::plain().arrays)
}

#[test]
fn an_output_may_name_neither_an_input_nor_another_output() {
    let folder = folder();
    fs::create_dir(folder.path("inner")).unwrap();
    folder.refuses("solve in.npz -o inner/../in.npz", &["it is the input in.npz"]);
    folder.refuses(&format!("{SOLVE} --status ./in.npz"), &["it is the input in.npz"]);
    folder.refuses(&format!("{SOLVE} --status inner/../x.npy"), &["--status and --output"]);
}

#[test]
fn an_output_may_not_name_the_tuning_results() {
    let folder = folder();
    folder.refuses("solve in.npz -o t.json --tuning ./t.json", &["it is the input", "t.json"]);
    fs::write(folder.path("tuning.json"), include_str!("../data/tuning-v1.json")).unwrap();
    folder.refuses("solve in.npz -o tuning.json --tuning tuning.json", &["it is the input"]);
    folder.refuses(&format!("{SOLVE} --status tuning.json --tuning tuning.json"), &["it is the input"]);
    let mut command = folder.command("solve in.npz -o tuning.json");
    assert_eq!(command.env("TRIBATCH_CACHE_DIR", ".").output().unwrap().status.code(), Some(2));
}

#[test]
fn threads_that_cannot_start_are_an_error() {
    let folder = folder();
    let no_such_stack = (1u64 << 60).to_string();
    let output = folder.command(SOLVE).env("RUST_MIN_STACK", no_such_stack).output().unwrap();
    assert_says(&String::from_utf8(output.stderr).unwrap(), &["error: cannot start threads"]);
    assert_eq!((output.status.code(), folder.contents().len()), (Some(2), 1));
}

#[test]
fn one_bad_output_keeps_the_other_as_it_was() {
    let folder = folder();
    fs::write(folder.path("x.npy"), "an older answer").unwrap();
    for status in ["absent/s.npy", "absent/", ".", "in.npz/s.npy"] {
        folder.refuses(&format!("{SOLVE} --status {status}"), &[&format!("cannot write {status}")]);
    }
}

#[test]
fn an_old_output_is_replaced_whole_and_nothing_else_is_left() {
    let folder = folder();
    fs::write(folder.path("x.npy"), "an older answer").unwrap();
    fs::hard_link(folder.path("x.npy"), folder.path("kept")).unwrap();
    folder.exits(0, &format!("{SOLVE} --status s.npy"));
    folder.load("x.npy").assert_close(&Systems::plain().x, 1e-13);
    assert_eq!(fs::read(folder.path("kept")).unwrap(), b"an older answer");
    assert_eq!(folder.contents().into_keys().collect::<Vec<_>>(), ["in.npz", "kept", "s.npy", "x.npy"]);
}

#[test]
fn closed_pipes_change_neither_the_work_nor_the_exit_code() {
    let folder = folder();
    for (line, code) in [(SOLVE, 0), ("info", 0), ("--help", 0), ("solve absent.npz -o y.npy", 2)] {
        let (_, pipe) = std::io::pipe().unwrap();
        let status = folder.command(line).stdout(pipe.try_clone().unwrap()).stderr(pipe).status().unwrap();
        assert_eq!(status.code(), Some(code), "{line}");
    }
    folder.load("x.npy").assert_close(&Systems::plain().x, 1e-13);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn links_are_followed() {
        let folder = folder();
        symlink("in.npz", folder.path("alias")).unwrap();
        folder.refuses("solve in.npz -o alias", &["it is the input"]);
        folder.refuses("solve alias -o in.npz", &["it is the input"]);
        symlink("answer.npy", folder.path("x.npy")).unwrap();
        folder.refuses(&format!("{SOLVE} --status answer.npy"), &["--status and --output"]);
        folder.exits(0, SOLVE);
        assert!(folder.path("x.npy").is_symlink());
        folder.load("answer.npy").assert_close(&Systems::plain().x, 1e-13);
    }

    #[test]
    fn permissions_are_as_if_the_file_were_written_directly() {
        let folder = folder();
        let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
        let set_mode =
            |mode| fs::set_permissions(folder.path("x.npy"), fs::Permissions::from_mode(mode)).unwrap();
        folder.exits(0, SOLVE);
        assert_eq!(mode("x.npy"), mode("in.npz"));
        set_mode(0o640);
        folder.exits(0, SOLVE);
        assert_eq!(mode("x.npy"), 0o640);
        set_mode(0o440);
        folder.refuses(SOLVE, &["x.npy", "read-only"]);
    }

    #[test]
    fn a_replaced_file_keeps_its_owner_and_group() {
        let folder = folder();
        let path = folder.path("x.npy");
        let owners = || path.metadata().map(|found| (found.uid(), found.gid())).unwrap();
        fs::write(&path, "an older answer").unwrap();
        // Only root can give a file away. For anyone else it stays their own.
        let expected = chown(&path, Some(4321), Some(8765)).map_or(owners(), |()| (4321, 8765));
        folder.exits(0, SOLVE);
        assert_eq!(owners(), expected);
        folder.load("x.npy").assert_close(&Systems::plain().x, 1e-13);
    }

    /// A limit on the size of files sends a fatal signal at a known point, which SIGINT could not.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_signal_in_the_middle_of_writing_leaves_nothing() {
        use std::os::unix::process::{CommandExt, ExitStatusExt};

        let folder = folder();
        fs::write(folder.path("x.npy"), "an older answer").unwrap();
        let (before, mut command) = (folder.contents(), folder.command(SOLVE));
        // SAFETY: `setrlimit` is one system call, and its argument outlives it.
        unsafe {
            command.pre_exec(|| {
                for (resource, bytes) in [(libc::RLIMIT_FSIZE, 200), (libc::RLIMIT_CORE, 0)] {
                    libc::setrlimit(resource, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
                }
                Ok(())
            })
        };
        assert_eq!(command.output().unwrap().status.signal(), Some(libc::SIGXFSZ));
        assert_eq!(folder.contents(), before);
    }

    #[test]
    fn a_special_file_is_never_replaced() {
        let folder = folder();
        let _socket = UnixListener::bind(folder.path("x.npy")).unwrap();
        folder.refuses(SOLVE, &["x.npy", "not a regular file"]);
    }
}
