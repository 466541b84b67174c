//! In repositories of every kind, Holdfast finds the changes that `git status` finds, and no secret.

use holdfast_testkit::{Sandbox, Value, git_tool, json};

use crate::support::text;
use crate::toy::{self, try_start};

const COMMIT: &str = "git add -A; git commit -qm Commit";

fn sandbox() -> Sandbox {
    let sandbox = toy::sandbox();
    sandbox.install("git", git_tool("2.56", "git"));
    sandbox.install("git-lfs", git_tool("lfs", "git-lfs"));
    sandbox
}

fn paths(diff: &Value) -> Vec<&str> {
    let files = diff["files"].as_array().unwrap().iter();
    let mut paths: Vec<_> = files
        .flat_map(|file| [&file["path"], &file["old_path"]])
        .filter_map(Value::as_str)
        .collect();
    paths.sort();
    paths
}

/// Makes a repository with `script`, in a new folder of this name, and starts a session there.
fn open(sandbox: &Sandbox, name: &str, script: &str) {
    sandbox.shell(sandbox.home(), &format!("mkdir {name}; cd {name}; {script}"));
    try_start(sandbox, &sandbox.home().join(name), &["--name", name]).exits(0);
}

/// Holdfast is asked first, because `git status` brings the index up to date.
#[track_caller]
fn assert_changed(sandbox: &Sandbox, name: &str, expected: &[&str]) -> Value {
    let folder = sandbox.home().join(name);
    let contents = || sandbox.shell(&folder, "find .git -type f -exec cksum {} + | sort");
    let before = contents();
    let diff = sandbox.holdfast().json(&["diff", name]);
    assert_eq!(paths(&diff), expected, "{name}: {diff}");
    assert_eq!(contents(), before, "{name}: the repository was written to");
    let status = "git status --porcelain -uall --no-renames | cut -c4- | LC_ALL=C sort -u";
    assert_eq!(sandbox.shell(&folder, status), expected.join("\n"), "{name}: git disagrees");
    diff
}

#[test]
fn the_changed_files_are_those_of_git_status() {
    let sandbox = sandbox();
    let files = format!("mkdir d; seq 9 >a; seq 20 40 >b; echo c >d/c; {COMMIT}");
    let cases: [(&str, &str, &str, &[&str]); 11] = [
        ("reftable", "--ref-format=reftable", "echo x >>a", &["a"]),
        ("sha256", "--object-format=sha256", "echo x >>a; rm b; echo new >n", &["a", "b", "n"]),
        ("split", "", "git update-index --split-index; echo x >>a", &["a"]),
        ("sparse", "", "git sparse-checkout set --sparse-index e; echo x >>a", &["a"]),
        (
            "crlf",
            "",
            "git config core.autocrlf true; rm a b; git checkout -q .; touch a; echo x >>b",
            &["b"],
        ),
        (
            "attributes",
            "",
            "echo 'a eol=crlf' >.git/info/attributes; rm a; git checkout -q .; touch a",
            &[],
        ),
        ("modes", "", "git config core.filemode false; chmod +x a", &[]),
        ("assumed", "", "git update-index --assume-unchanged a b; echo x >>a; rm b", &[]),
        (
            "excluded",
            "",
            "echo x >.git/info/exclude; echo y >~/ignore; git config core.excludesFile '~/ignore'; touch x y z; git add -N z",
            &["z"],
        ),
        (
            "types",
            "",
            "rm -r a d; mkdir a; touch a/in; ln -s ../project d",
            &["a", "a/in", "d", "d/c"],
        ),
        ("magic", "", "echo x >':(top)a'", &[":(top)a"]),
    ];
    for (name, options, change, expected) in cases {
        open(&sandbox, name, &format!("git init -q {options}; {files}; {change}"));
        assert_changed(&sandbox, name, expected);
    }

    let renames = format!(
        "git init -q; {files}; git checkout -qb other; git mv b theirs; {COMMIT}
        git checkout -q main; git mv b ours; {COMMIT}; ! git merge -q other"
    );
    open(&sandbox, "renames", &renames);
    assert_eq!(paths(&sandbox.holdfast().json(&["diff", "renames"])), ["theirs"]);
}

#[test]
fn a_partial_or_shallow_clone_is_read_and_nothing_is_fetched() {
    let sandbox = sandbox();
    sandbox.shell(
        sandbox.project(),
        &format!(
            "git config uploadpack.allowFilter true; git checkout -qb topic; echo more >>app.txt; {COMMIT}
            echo new >new.txt; {COMMIT}; git checkout -q main"
        ),
    );
    let cases: [(&str, &str, &[&str]); 3] = [
        ("blobless", "--filter=blob:none", &["app.txt", "new.txt", "own"]),
        ("treeless", "--filter=tree:0", &["own"]),
        ("shallow", "--depth=1 --no-single-branch", &["own"]),
    ];
    for (name, options, expected) in cases {
        let script = format!(
            "git clone -q -b topic {options} file://$HOME/project .; echo own >own
            git config remote.origin.uploadpack 'touch ~/ran; git-upload-pack'"
        );
        open(&sandbox, name, &script);
        let diff = sandbox.holdfast().json(&["diff", name]);
        assert_eq!(paths(&diff), expected, "{name}: {diff}");
        assert!(sandbox.holdfast().run(&["diff", name]).exits(0).stdout.contains("\n+own\n"));
    }
    assert!(!sandbox.home().join("ran").exists());
}

#[test]
fn a_file_under_a_filter_is_changed_only_if_git_says_so() {
    let sandbox = sandbox();
    let files = "seq 999 >a.bin; seq 500 >b.bin; echo text >c.bin";
    let lfs = format!(
        "git init -q; git lfs install --skip-repo; git lfs track '*.bin'; {files}; {COMMIT}"
    );
    open(&sandbox, "lfs", &lfs);
    sandbox.shell(sandbox.home().join("lfs"), "touch a.bin; seq 501 >b.bin; echo new >d.bin");
    let diff = assert_changed(&sandbox, "lfs", &["b.bin", "d.bin"]);
    let pointer = sandbox.shell(sandbox.home().join("lfs"), "git lfs clean <b.bin | grep oid");
    assert!(text(&diff["files"][0]["patch"]).contains(&format!("+{pointer}")), "{diff}");

    let crypt = format!(
        "git init -q; git-crypt init; echo '*.bin filter=git-crypt' >.gitattributes; {files}; {COMMIT}"
    );
    open(&sandbox, "crypt", &format!("{crypt}; echo more >>a.bin; echo SECRET >d.bin"));
    let diff = assert_changed(&sandbox, "crypt", &["a.bin", "d.bin"]);
    assert!(!diff.to_string().contains("SECRET"), "{diff}");
    try_start(&sandbox, &sandbox.home().join("crypt"), &["--worktree"])
        .exits(1)
        .complains("encrypted with git-crypt");
    assert_eq!(sandbox.shell(sandbox.home().join("crypt"), "git branch"), "* main");
}

#[test]
fn an_untouched_worktree_has_no_changes_and_is_finished_but_an_edited_one_is_not() {
    let sandbox = sandbox();
    let holdfast = sandbox.holdfast();
    sandbox.shell(sandbox.home(), "git config --global safe.bareRepository explicit");
    let cases = [
        ("lfs", "git init -q; git lfs install --local; git lfs track a.bin"),
        (
            "filter",
            "git init -q; git config filter.x.clean 'tr a-z A-Z'; git config filter.x.smudge 'tr A-Z a-z'
            git config filter.x.required true; echo 'a.bin filter=x' >.gitattributes",
        ),
        ("reftable", "git init -q --ref-format=reftable --object-format=sha256"),
        ("apart", "git init -q --separate-git-dir ../apart.git"),
    ];
    for (name, script) in cases {
        sandbox.shell(
            sandbox.home(),
            &format!("mkdir {name}; cd {name}; {script}; echo abc >a.bin; {COMMIT}"),
        );
        let begin = |task: &str| {
            let args = ["--worktree", "--name", task];
            let started = try_start(&sandbox, &sandbox.home().join(name), &args).exits(0).json();
            text(&started["cwd"]).to_owned()
        };
        begin(name);
        assert_eq!(holdfast.json(&["diff", name])["files"], json!([]), "{name}");
        holdfast.run(&["finish", name]).exits(0);

        let task = begin(name);
        sandbox.shell(&task, "echo xyz >a.bin");
        holdfast.run(&["finish", name]).exits(5).complains("uncommitted changes (a.bin)");
        sandbox.shell(&task, COMMIT);
        sandbox.shell(
            sandbox.home().join(name),
            &format!("git merge -q --squash {name}; git commit -qm Squash"),
        );
        holdfast.run(&["finish", name]).exits(0);
    }
}

/// Whether any git object in the state folder holds this text.
fn has_copied(sandbox: &Sandbox, secret: &str) -> bool {
    let script = "for own in git/*/ git/.tmp*/; do git --git-dir=$own cat-file --batch-all-objects --batch || true; done | tr -cd '[:alnum:]'";
    sandbox.shell(sandbox.state(), script).contains(secret)
}

#[test]
fn where_the_checkout_holds_the_home_folder_no_untracked_file_is_read() {
    for top in ["~", "~/.."] {
        let sandbox = toy::sandbox();
        sandbox.shell(
            sandbox.home(),
            &format!(
                "git init -q {top}; mkdir .ssh notes; echo SECRET >.ssh/id; echo one >.vimrc
                git add .vimrc; git commit -qm First; echo EDITED >>.vimrc"
            ),
        );
        try_start(&sandbox, &sandbox.home().join("notes"), &["--name", "notes"]).exits(0);
        let diff = sandbox.holdfast().json(&["diff", "notes"]);
        assert!(matches!(paths(&diff)[..], [path] if path.ends_with(".vimrc")), "{diff}");
        assert_eq!((has_copied(&sandbox, "EDITED"), has_copied(&sandbox, "SECRET")), (true, false));
    }
}

#[test]
fn the_state_folder_is_never_read_though_it_is_tracked() {
    let sandbox = toy::sandbox();
    let (main, state) = (sandbox.project(), sandbox.state());
    // The state folder is inside the project, and Holdfast knows it only by a link.
    sandbox.shell(
        &main,
        &format!(
            "mkdir -m 700 'st[a]te'; rmdir {0} || true; ln -s \"$PWD/st[a]te\" {0}; git checkout -qb topic
            echo COMMITTED >{0}/token; {COMMIT}; echo SECRET >>{0}/token; echo SECRET >{0}/other; echo own >state",
            state.display()
        ),
    );
    try_start(&sandbox, &main, &["--name", "here"]).exits(0);
    let diff = sandbox.holdfast().json(&["diff", "here"]);
    assert_eq!((paths(&diff), &diff["git"]["files"]), (vec!["state"], &json!(1)));
    assert!(!has_copied(&sandbox, "SECRET"));

    sandbox.shell(&main, "git config core.worktree ~");
    sandbox.holdfast().run(&["diff", "here"]).exits(1).complains("core.worktree");
}
