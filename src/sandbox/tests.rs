//! Each wall, tried from inside.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use super::limits::MIB;
use super::*;

async fn sandbox() -> Sandbox {
    Sandbox::probe(&Environment::current().with("PATH", "/usr/bin:/bin")).await.unwrap()
}

async fn run(sandbox: &Sandbox, command: &str) -> Result<FinishedCommand, StopReason> {
    sandbox.run(SandboxJob { command, ..SandboxJob::default() }).await
}

async fn said(sandbox: &Sandbox, command: &str) -> String {
    run(sandbox, command).await.unwrap().output
}

/// Runs a Python program that must be stopped, and checks that none of it is left.
async fn stop_of(limits: SandboxLimits, program: &str) -> StopReason {
    let mark = mark();
    let command = format!("python3 -c {} {mark}", shell_words::quote(program));
    let stop = run(&sandbox().await.limited(limits), &command).await.unwrap_err();
    assert!(!is_running(&mark));
    stop
}

fn mark() -> String {
    format!("mark-{}", fastrand::u64(..))
}

fn is_running(mark: &str) -> bool {
    let mut commands =
        fs::read_dir("/proc").unwrap().flatten().map(|process| process.path().join("cmdline"));
    commands.any(|file| fs::read_to_string(file).is_ok_and(|words| words.contains(mark)))
}

/// Files that anyone may read and write, so that only the sandbox stands in the way.
fn folder(files: &[&str]) -> TempDir {
    let top = tempfile::tempdir().unwrap();
    for name in files {
        let path = top.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("{name}\n")).unwrap();
        for part in path.ancestors().take_while(|part| part.starts_with(top.path())) {
            fs::set_permissions(part, fs::Permissions::from_mode(0o777)).unwrap();
        }
    }
    top
}

#[tokio::test]
async fn of_the_home_folder_only_toolchains_show() {
    let home = folder(&[".ssh/key", ".crs/crs.db", ".cargo/credentials.toml", ".cargo/registry/a"]);
    let env = Environment::current().with("HOME", home.path()).with("CARGO_HOME", "");
    let sandbox = Sandbox::probe(&env).await.unwrap();
    let seen =
        said(&sandbox, &format!("find {} ~ -type f | xargs cat", home.path().display())).await;
    assert_eq!(seen, ".cargo/registry/a\n");
    assert_eq!(said(&sandbox, "ls -d /etc/shadow /etc/ssh /run /var /sys 2>/dev/null").await, "");
}

#[tokio::test]
async fn an_extra_folder_shows_without_credentials_or_our_home() {
    let home = folder(&["a"]);
    let extra = folder(&["library", ".npmrc", "crs/crs.db"]);
    let env =
        Environment::current().with("HOME", home.path()).with("CRS_HOME", extra.path().join("crs"));
    let bare = Sandbox::probe(&env).await.unwrap();
    let sandbox = bare.clone().showing(&[extra.path().into()]).unwrap();
    let read =
        format!("cd {} && cat library .npmrc crs/crs.db 2>/dev/null", extra.path().display());
    assert_eq!(said(&sandbox, &read).await, "library\n");
    for refused in [home.path(), &extra.path().join("crs"), Path::new("/"), Path::new("/etc")] {
        assert!(bare.clone().showing(&[refused.into()]).err().unwrap().contains("private files"));
    }
}

#[tokio::test]
async fn a_toolchain_can_lie_in_an_extra_folder() {
    let extra = folder(&["lib/package"]);
    std::os::unix::fs::symlink(extra.path().join("lib"), extra.path().join("lib64")).unwrap();
    let env = Environment::current().with("VIRTUAL_ENV", extra.path());
    let sandbox = Sandbox::probe(&env).await.unwrap().showing(&[extra.path().into()]).unwrap();
    assert_eq!(said(&sandbox, "cat $VIRTUAL_ENV/lib64/package").await, "lib/package\n");
}

#[tokio::test]
async fn no_variable_is_inherited() {
    let env = Environment::current().with("SOME_TOKEN", "hunter2");
    let seen = said(&Sandbox::probe(&env).await.unwrap(), "env; cat /proc/*/environ").await;
    assert!(seen.contains("HOME=/tmp/crs-sandbox/home") && !seen.contains("hunter2"), "{seen}");
    // Cargo gives this one to the process that runs the tests.
    assert!(!seen.contains("CARGO_MANIFEST_DIR"));
}

#[tokio::test]
async fn a_server_outside_cannot_be_reached_and_one_inside_can() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!(
        "python3 -c 'import socket as s; to = (\"localhost\", {})\n\
         print(s.socket().connect_ex(to) == 0, [name for _, name in s.if_nameindex()].count(\"eth0\"))\n\
         own = s.create_server(to); print(s.socket().connect_ex(to) == 0)'",
        server.local_addr().unwrap().port()
    );
    assert_eq!(said(&sandbox().await, &command).await, "False 0\nTrue\n");
}

#[tokio::test]
async fn nothing_that_is_written_lasts() {
    let extra = folder(&["file"]);
    let sandbox = sandbox().await.showing(&[extra.path().into()]).unwrap();
    let shown = extra.path().display();
    let write = format!(
        "ls . ; for f in here {shown}/file {shown}/new /new /etc/new /dev/new; do \
         (echo x > $f) 2>/dev/null && echo wrote $f >/dev/stdout; done"
    );
    for _ in 0..2 {
        assert_eq!(said(&sandbox, &write).await, "wrote here\n");
    }
    assert_eq!(fs::read_to_string(extra.path().join("file")).unwrap(), "file\n");
}

#[tokio::test]
async fn the_code_has_no_privilege_and_cannot_get_any() {
    let command = "[ $(id -u) != 0 ] && id -un; grep -c 'Cap\\(Eff\\|Prm\\|Amb\\):.0*$' /proc/self/status; \
        unshare --user true 2>/dev/null || echo no namespace; \
        python3 -c 'import os; os.memfd_create(\"m\")' 2>/dev/null || echo no memfd";
    assert_eq!(said(&sandbox().await, command).await, "sandbox\n3\nno namespace\nno memfd\n");
}

#[tokio::test]
async fn time_is_capped() {
    let time = Duration::from_millis(500);
    assert_eq!(
        stop_of(SandboxLimits { time, ..SandboxLimits::default() }, "while True: pass").await,
        StopReason::Time(time)
    );
}

#[tokio::test]
async fn memory_is_capped_over_all_processes() {
    let program =
        "import os, signal\nos.fork(); os.fork()\nheld = b'x' * (40 << 20)\nsignal.pause()";
    let memory = 100 * MIB;
    assert_eq!(
        stop_of(SandboxLimits { memory, ..SandboxLimits::default() }, program).await,
        StopReason::Memory(memory)
    );
}

#[tokio::test]
async fn processes_are_capped() {
    let limits = SandboxLimits { processes: 16, ..SandboxLimits::default() };
    // The range keeps this harmless if the cap is ever broken.
    let forks = "import os, signal\nfor _ in range(200):\n  if os.fork() == 0: signal.pause()";
    let stubborn = format!("import signal\ntry: exec({forks:?})\nexcept OSError: signal.pause()");
    assert_eq!(stop_of(limits, &stubborn).await, StopReason::Processes(16));
    let hasty = "for i in $(seq 200); do sleep 60 & done";
    let sandbox = sandbox().await.limited(limits);
    assert_eq!(run(&sandbox, hasty).await.unwrap_err(), StopReason::Processes(16));
}

#[tokio::test]
async fn output_is_capped() {
    assert_eq!(
        stop_of(SandboxLimits::default(), "while True: print('x' * 999)").await,
        StopReason::Output(8 * MIB)
    );
}

#[tokio::test]
async fn the_disk_is_capped() {
    let limits = SandboxLimits { disk: 8 * MIB, files: 100, ..SandboxLimits::default() };
    let fill = "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x' * (20 << 20))";
    assert_eq!(stop_of(limits, fill).await, StopReason::Disk(8 * MIB));
    let litter = "import signal\nfor n in range(200): open(str(n), 'w')\nsignal.pause()";
    assert_eq!(stop_of(limits, litter).await, StopReason::Files(100));
}

#[tokio::test]
async fn a_process_left_behind_does_not_hold_the_run() {
    let ran = run(&sandbox().await, "setsid sleep 9999 & echo done >&2; exit 3").await.unwrap();
    assert_eq!((ran.code, ran.output.as_str()), (3, "done\n"));
}

#[tokio::test]
async fn dropping_the_run_ends_its_processes() {
    let sandbox = sandbox().await;
    let mark = mark();
    // The mark is whole only in the command line of the process that left the session.
    let command = format!("setsid sh -c 'sleep 9999; :' {}''{}; :", &mark[..3], &mark[3..]);
    let until = async |is_wanted: bool| {
        while is_running(&mark) != is_wanted {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        ended = run(&sandbox, &command) => panic!("{ended:?}"),
        () = until(true) => {}
    }
    tokio::time::timeout(Duration::from_secs(60), until(false)).await.unwrap();
}

#[tokio::test]
async fn files_go_in_and_what_is_kept_comes_out_within_its_size() {
    let pack = |content: &str| {
        let mut packer = TarPacker::new(&std::env::temp_dir(), 1).unwrap();
        packer.file(Path::new("work/a"), 0o644, content.as_bytes()).unwrap();
        packer.finish().unwrap()
    };
    let sandbox = sandbox().await;
    let inputs = [&pack("first"), &pack("second")];
    for (max_bytes, is_kept) in [(6, true), (5, false)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let keep = Some(KeptOutput { command: "cat work/b", into: file.as_file(), max_bytes });
        let ran =
            sandbox.run(SandboxJob { command: "cp a b", inputs: &inputs, keep }).await.unwrap();
        assert_eq!((ran.is_kept, fs::read(file.path()).unwrap()), (is_kept, b"second".into()));
    }
}

#[tokio::test]
async fn a_sandbox_that_cannot_start_says_why_and_what_to_do() {
    let bin = folder(&["other"]);
    let env = Environment::current().with("PATH", bin.path());
    assert!(Sandbox::probe(&env).await.err().unwrap().ends_with("install bubblewrap"));
    // `sh` refuses the options of `bwrap`, as a `bwrap` without namespaces refuses to start.
    std::os::unix::fs::symlink("/bin/sh", bin.path().join("bwrap")).unwrap();
    let why = Sandbox::probe(&env).await.err().unwrap();
    assert!(why.contains("option") && why.contains("user namespaces"), "{why}");
}
