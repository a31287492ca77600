//! Runs that meet a limit end with a message and exit status 3, never with a signal.
#![cfg(unix)]

use std::io::Read;
use std::process::{Command, Output, Stdio};

use crate::support::{credal, folder};

/// Thirteen pigeons in twelve holes, which clingo cannot refute in any time that matters.
const PIGEONS: &str = "1 { in(P, 1..12) } 1 :- P = 1..13. :- in(P, H), in(Q, H), P < Q. 0.5::a. #query(a).";
const HUGE: &str = "0.5::e(I, J) :- between(1, 100000, I), between(1, 100000, J). q :- e(_, _). query(q).";

/// Runs a shell command in which `$0` is credal and `p.pl` is a program.
fn shell(program: &str, script: &str) -> Output {
    let (folder, mut command) = (folder(&[("p.pl", program)]), Command::new("sh"));
    command.current_dir(folder.path()).args(["-c", script, env!("CARGO_BIN_EXE_credal")]);
    command.stdin(Stdio::null()).output().unwrap()
}

#[test]
fn a_timeout_stops_clingo_in_mid_search() {
    credal(&[("p.lp", PIGEONS)], "query p.lp --engine enumerate --timeout 0.2").assert_refused(3, &["time limit"]);
}

#[test]
fn the_memory_limit_stops_a_run() {
    credal(&[("p.pl", HUGE)], "query p.pl --memory 0.05G").assert_refused(3, &["memory limit of 50 MB"]);
}

#[test]
fn limits_that_make_no_sense_are_wrong_usage() {
    for flag in ["--timeout 0", "--timeout -1", "--timeout nan", "--memory 0", "--memory lots", "--threads 0"] {
        credal(&[("p.pl", "a.")], &format!("query p.pl {flag}")).assert_refused(2, &[flag.split(' ').next().unwrap()]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_small_address_space_gives_an_answer_or_a_limit() {
    for kilobytes in [150_000, 200_000, 250_000, 1_000_000] {
        let script = format!("ulimit -v {kilobytes}; $0 query p.pl --threads 8");
        assert!(shell("0.5::a. query(a).", &script).status.success(), "{script}");
    }
    assert_eq!(shell(HUGE, "ulimit -v 250000; $0 query p.pl --memory 100G").status.code(), Some(3));
}

#[test]
fn ctrl_c_stops_a_run() {
    // The warning about `undefined` shows that the run has begun.
    let folder = folder(&[("p.lp", &format!("{PIGEONS} b :- undefined."))]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_credal"));
    command.current_dir(folder.path()).args(["query", "p.lp", "--engine=enumerate", "--timeout=60"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    shell("", &format!("kill -INT {}", child.id()));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("error: interrupted"));
}

#[test]
fn a_full_disk_leaves_the_old_file_whole_and_no_other() {
    let process = "state_fluent(f(I)) :- between(1, 6, I). action(a). 0.5::f(_, 1). utility(f(1, 0), 1).";
    for command in ["solve --policy-out", "solve --report", "export --to drn --out", "learn --episodes 99 --report"] {
        let script =
            format!("echo old > kept; trap '' XFSZ; ulimit -f 1; $0 {command} kept p.pl; echo $?; cat kept; ls -A");
        let output = shell(process, &script);
        assert_eq!(String::from_utf8_lossy(&output.stdout), "1\nold\nkept\np.pl\n", "{command}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write kept"), "{command}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let output = shell("0.5::a(I) :- between(1, 8000, I). query(a(_)).", "$0 query p.pl --json | head -c 1");
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"{"[..], &b""[..]));
}
