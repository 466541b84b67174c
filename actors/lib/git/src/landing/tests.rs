//! Updates of a task in a real repository.

use std::process::Command;

use holdfast_protocol::work::UpdateMethod;

use std::ffi::OsString;
use std::path::PathBuf;

use super::*;
use crate::layout::Layout;
use crate::made::Made;
use crate::refusing::refused;
use holdfast_protocol::Failure;
use tempfile::TempDir;

/// The repository `main`, and beside it the worktree `task`.
struct Repo {
    folder: TempDir,
    made: Made,
    environment: Vec<(OsString, OsString)>,
}

const FIRST: &str = "git init -qb main main; cd main; git config user.name Dev; git config user.email dev@x
    for name in a b c; do seq 20 >$name; done; echo '*.env' >.gitignore; git add .; git commit -qm First
    git worktree add -q ../task";
/// `edit FILE LINE TEXT` changes one line, and `save FILE LINE TEXT` also commits that as TEXT.
const HELPERS: &str = r#"edit() { awk -v n=$2 -v t="$3" 'NR == n { $0 = t } 1' $1 >.new; mv .new $1; }
    save() { edit "$@"; git commit -qam "$3"; }"#;
const STATE: &str = "cd task; git rev-parse HEAD; git status --porcelain --ignored; git diff; git diff --cached; git stash list";

impl Repo {
    fn new(script: &str) -> Repo {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let environment = vec![
            ("PATH".into(), std::env::var_os("PATH").unwrap()),
            ("GIT_CONFIG_GLOBAL".into(), "/dev/null".into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ];
        let (path, common) = (root.join("task"), root.join("main/.git"));
        let made =
            Made { path, common, branch: "task".into(), base: "main".into(), ..Made::default() };
        let repo = Repo { folder, made, environment };
        repo.run(FIRST);
        repo.made.write_mark(&Layout::of(&repo.made.path).unwrap()).unwrap();
        repo.run(script);
        repo
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.env_clear().envs(self.environment.clone()).current_dir(&self.folder);
        let done = shell.args(["-ec", &format!("{HELPERS}\n{script}")]).output().unwrap();
        assert!(done.status.success(), "{script}: {}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8_lossy(&done.stdout).trim_end().to_owned()
    }

    fn scratch(&self) -> PathBuf {
        self.folder.path().join("scratch")
    }

    /// Fails with a refusal's words, or with the files that conflict.
    async fn plan(&self) -> Result<(Task, Work, Switch, UpdateMethod), String> {
        let planning = async {
            let task = Task::open(&self.made, &self.environment, &self.scratch()).await?;
            let work = task.work().await?;
            let standing = task.standing(&self.made, &work.head).await?;
            let planned = task.plan_update(&work, &standing).await?;
            let (switch, method) = planned.map_err(|files| refused(files.0.join(" ")))?;
            task.check_switch(&switch, Some(&work)).await?;
            Ok((task, work, switch, method))
        };
        planning.await.map_err(|failure: Failure| failure.message)
    }

    async fn update(&self) -> Result<UpdateMethod, String> {
        let (task, work, switch, method) = self.plan().await?;
        task.switch(&switch, Some(&work)).await.map_err(|failure| failure.message)?;
        Ok(method)
    }

    fn own_commits(&self) -> String {
        self.run("git -C task log --topo-order --reverse --format=%s main..")
    }
}

#[tokio::test]
async fn a_rebase_keeps_authors_messages_signing_and_each_kind_of_uncommitted_work() {
    let repo = Repo::new(
        r#"cd main; save a 1 Theirs; git mv c moved; git commit -qm Move; save b 20 Same
        printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed' >../gpg; chmod +x ../gpg
        cd ../task; edit a 20 mine; git commit -qa --author 'Zoë <z@x>' --date '2001-02-03 04:05 +0530' -m '#1 Mine' -m Why
        save b 20 Same; git commit -q --allow-empty -m Empty
        git config commit.gpgSign yes; git config gpg.program "$PWD/../gpg"
        edit a 10 staged; git add a; edit a 15 unstaged; edit c 5 follows; echo x >'new é'; echo x >later; git add -N later; echo x >my.env"#,
    );
    assert_eq!(repo.update().await, Ok(UpdateMethod::Rebase));
    assert_eq!(repo.own_commits(), "#1 Mine\nEmpty");
    let first = repo.run("git -C task log -1 --format='%an %ai %cn %B' HEAD^");
    assert_eq!(first, "Zoë 2001-02-03 04:05:00 +0530 Dev #1 Mine\n\nWhy");
    assert!(repo.run("git -C task cat-file commit HEAD^").contains("gpgsig signed"));
    let status = repo.run("git -C task -c core.quotePath=false status --porcelain --ignored");
    assert_eq!(status, "MM a\n A later\n M moved\n?? \"new é\"\n!! my.env");
    let words = repo.run("cd task; git show :a | grep '[a-z]'; grep -h '[a-z]' a moved");
    assert_eq!(words, "Theirs\nstaged\nmine\nTheirs\nstaged\nunstaged\nmine\nfollows");
}

#[tokio::test]
async fn whatever_is_in_the_way_is_named_and_nothing_changes() {
    let adding = |path: &str| {
        format!("mkdir -p $(dirname {path}); echo 1 >{path}; git add -f .; git commit -qm Add")
    };
    let hook = |name: &str| {
        format!(
            "printf '#!/bin/sh\\nexit 1' >../main/.git/hooks/{name}; chmod +x ../main/.git/hooks/{name}"
        )
    };
    for (theirs, ours, named) in [
        ("save a 1 x", "save a 1 y", "a"),
        ("save a 1 x", "edit a 1 y", "a"),
        ("save a 1 x", "edit a 1 y; git add a; edit a 1 1", "a"),
        (&adding("new"), "echo 2 >new", "new"),
        (&adding("x.env"), "echo secret >x.env", "overwritten (x.env)"),
        (&adding("x.env/in"), "echo secret >x.env", "overwritten (x.env)"),
        (&adding("d"), "mkdir -p d/e; echo secret >d/e/x.env", "overwritten (d/e/x.env)"),
        ("save a 1 x", "git update-index --skip-worktree a; edit a 9 y", "'a' not uptodate"),
        ("save a 1 x", "git update-index --assume-unchanged a; edit a 9 y", "'a' not uptodate"),
        ("save a 1 x", "git checkout -q --detach", "on a detached HEAD"),
        ("save a 1 x", "git checkout -qb other", "is on other"),
        ("save a 1 x", "save a 1 y; git rebase -q main >&2 || true", "a rebase has stopped"),
        ("git checkout -qb trunk; git branch -qD main", "", "main no longer exists"),
        ("save a 1 x", &format!("save b 1 y; {}", hook("pre-rebase")), "pre-rebase hook failed"),
        ("save a 1 x", &format!("edit a 9 y; {}", hook("reference-transaction")), "aborted by"),
    ] {
        let repo = Repo::new(&format!("cd main; {theirs}; cd ../task; {ours}"));
        let state = format!("{STATE}; find . -type f -exec cksum {{}} + | sort");
        let before = repo.run(&state);
        let why = repo.update().await.expect_err(ours);
        assert!(why == named || named.contains(' ') && why.contains(named), "{ours}: {why}");
        assert_eq!(repo.run(&state), before, "{ours}");
    }
}

#[tokio::test]
async fn only_a_tasks_own_commits_are_replayed_and_those_that_others_have_are_merged() {
    const MERGED: &str = "Merge branch 'main' into task";
    let on_parent =
        "cd main; save a 1 P; save a 1 Q; cd ../task; git merge -q main; save b 1 Own; cd ../main";
    let own = "cd task; save b 1 One; save b 1 Two; cd ../main";
    for (script, commits) in [
        (format!("{on_parent}; edit a 1 R; git commit -q --amend -am R"), "Own"),
        (format!("{on_parent}; git reset -q --soft HEAD~2; git commit -qm Squashed"), "Own"),
        (format!("{on_parent}; git reset -q --hard HEAD~2; save c 1 x"), "P\nQ\nOwn"),
        (format!("{own}; git merge -q task; git reset -q --hard HEAD~2; save a 1 x"), "One\nTwo"),
        (format!("{own}; git merge -q --squash task; git commit -qm Both"), ""),
        (format!("{own}; git merge -q --squash task; git commit -qm Both; save b 1 Later"), ""),
        (
            format!("{own}; git update-ref refs/remotes/origin/task task^; save a 1 x"),
            &format!("One\nTwo\n{MERGED}"),
        ),
        (
            format!("{own}; save b 1 x; cd ../task; save b 1 1; save c 1 y"),
            &format!("One\nTwo\n1\ny\n{MERGED}"),
        ),
        (
            format!(
                "{own}; save b 1 x; cd ../task; git merge -qX ours -m Resolved main; cd ../main; save a 1 y"
            ),
            &format!("One\nTwo\nResolved\n{MERGED}"),
        ),
    ] {
        let repo = Repo::new(&script);
        assert_eq!(repo.update().await.map(drop), Ok(()), "{script}");
        assert_eq!(repo.own_commits(), commits, "{script}");
        assert_eq!(repo.run("cd task; git merge-base --is-ancestor main HEAD; git status -s"), "");
    }

    let mut repo = Repo::new(on_parent);
    let stood_on = repo.run("git -C main rev-parse HEAD");
    repo.run("cd main; edit a 1 R; git commit -q --amend -am R; rm -r .git/logs");
    assert_eq!(repo.update().await, Err("a".into()));
    (repo.made.stood_on, repo.made.is_stacked) = (Some(stood_on), true);
    assert_eq!((repo.update().await, &*repo.own_commits()), (Ok(UpdateMethod::Rebase), "Own"));
}

#[tokio::test]
async fn a_switch_that_was_cut_off_between_files_is_completed_and_overwrites_no_edit() {
    let script = "cd main; save a 1 x; save b 1 x; git rm -q c; mkdir c; echo 1 >c/in; git add .; git commit -qm Folder
        cd ../task; edit b 10 staged; git add b; edit b 20 unstaged; echo 1 >new";
    let result = "cd task; git log -1 --format=%s; git status --porcelain; git diff; git diff --cached; cat a c/in";
    let whole = Repo::new(script);
    whole.update().await.unwrap();
    for cut in ["git show main:a >a", "rm c a", "git show main:a >a; : >b; rm c; mkdir c"] {
        let repo = Repo::new(script);
        let (.., switch, _) = repo.plan().await.unwrap();
        repo.run(&format!("cd task; {cut}"));
        switch.complete(&repo.made, &repo.scratch()).await.unwrap();
        assert_eq!(repo.run(result), whole.run(result), "{cut}");
    }

    let repo = Repo::new(script);
    let (.., switch, _) = repo.plan().await.unwrap();
    for (edit, is_refused) in [("edit b 5 since", false), ("git show main:a >a", true)] {
        let before = repo.run(&format!("(cd task; {edit}); {STATE}"));
        let completed = switch.complete(&repo.made, &repo.scratch()).await;
        assert_eq!(completed.is_err_and(|why| why.message.contains("since (b)")), is_refused);
        assert_eq!(repo.run(STATE), before);
    }
}
