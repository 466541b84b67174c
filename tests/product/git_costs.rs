//! A reading costs what has changed, and worktrees are merged only where they could conflict.

use std::fs;

use holdfast_testkit::{Sandbox, json, quoted, system_program, write_script};

use crate::toy::{self, start, try_start, wait_row};

/// Puts a git on the `PATH` that runs `before` first.
fn wrap_git(sandbox: &Sandbox, before: &str) {
    let (wrapper, git) = (sandbox.root().join("git"), quoted(system_program("git")));
    write_script(&wrapper, &format!("#!/bin/bash\ngit={git}\n{before}\nexec $git \"$@\"\n"));
    sandbox.install("git", wrapper);
}

#[test]
fn of_many_untracked_files_only_the_changed_ones_are_read_again() {
    let sandbox = toy::sandbox();
    let (holdfast, main) = (sandbox.holdfast(), sandbox.project());
    sandbox.shell(
        &main,
        "mkdir out; for n in $(seq 1000); do echo $n >out/$n; done; touch -d yesterday out/*",
    );
    // These two commands read files and their stored copies. The log has each file that they open,
    // and each line that they count.
    wrap_git(
        &sandbox,
        r#"case " $* " in
            *" update-index "*) exec strace -qq -f --seccomp-bpf -e trace=open,openat -A -o ~/opened $git "$@";;
            *" --numstat "*) $git "$@" | tr '\0' '\n' >>~/counted;;
        esac"#,
    );
    try_start(&sandbox, &main, &["--name", "here"]).exits(0);
    wait_row(&sandbox, "here", "the files", |row| row["git"]["insertions"] == 1000);
    let logged = |log: &str| {
        let lines = fs::read_to_string(sandbox.home().join(log)).unwrap();
        let has = |n: &u32| ['"', '\n'].iter().any(|end| lines.contains(&format!("out/{n}{end}")));
        (1..=1001).filter(has).collect::<Vec<_>>()
    };
    holdfast.run(&["diff", "here"]).exits(0);
    assert_eq!((logged("opened").len(), logged("counted").len()), (1000, 1000));

    sandbox.shell(
        &main,
        "rm ~/opened ~/counted out/5; seq 3 >out/7; seq 10 >out/1001; git mv app.txt moved.txt",
    );
    let git = &holdfast.json(&["diff", "here"])["git"];
    assert_eq!(json!([git["files"], git["insertions"], git["deletions"]]), json!([1001, 1011, 0]));
    assert_eq!((logged("opened"), logged("counted")), (vec![7, 1001], vec![7, 1001]));
}

#[test]
fn counts_do_not_wait_for_merges_and_only_worktrees_that_share_a_file_are_merged() {
    let sandbox = toy::sandbox();
    let holdfast = sandbox.holdfast();
    wrap_git(
        &sandbox,
        r#"if [[ " $* " == *" merge-tree "* ]]; then
            echo merged >>~/merges; until [ -e ~/go-on ]; do sleep 0.05; done
        fi"#,
    );
    let edits =
        [("a", "a.txt"), ("b", "b.txt"), ("c", "app.txt"), ("d", "app.txt"), ("e", "e.txt")];
    for (name, file) in edits {
        sandbox.shell(start(&sandbox, name), &format!("echo {name} >>{file}"));
        holdfast.run(&["diff", name]).exits(0);
        wait_row(&sandbox, name, "its counts", |row| row["git"]["insertions"] == 1);
    }
    sandbox.shell(sandbox.home(), "touch go-on");
    for (name, other) in [("c", "d"), ("d", "c")] {
        wait_row(&sandbox, name, "the conflict", |row| {
            toy::warning(row, "will_conflict").ends_with(&format!("{other} in app.txt"))
        });
    }
    assert_eq!(fs::read_to_string(sandbox.home().join("merges")).unwrap(), "merged\n");
}
