//! Random changes to a checkout, as shell scripts.

use fastrand::Rng;

use crate::terminal::quoted;

/// Some are a file in one state and a folder in the next.
const PATHS: [&str; 9] = [
    "a.txt",
    "b.txt",
    "d",
    "d/c.txt",
    "d/e/f",
    "lib/g.txt",
    "lib/sp ace é",
    "-dash",
    "line\nbreak",
];
const WORD_START: &str = "word";
const WORD_DIGITS: usize = 8;

/// The words in a file's content that edits have written.
pub fn words(content: &str) -> impl Iterator<Item = &str> {
    content
        .match_indices(WORD_START)
        .map(|(at, _)| &content[at..at + WORD_START.len() + WORD_DIGITS])
}

pub fn first_commit(random: &mut Rng) -> String {
    let format = if random.usize(..8) == 0 { "--object-format=sha256" } else { "" };
    let settings =
        ["core.autocrlf true", "core.fileMode false", "index.version 4", "core.splitIndex true"];
    let setting = settings.get(random.usize(..8)).map(|it| format!("git config {it};"));
    let commit = if random.usize(..10) == 0 { "" } else { "git add .; git commit -qm First" };
    format!(
        "git init -q {format}; {} mkdir -p d lib; seq 30 >a.txt; seq 100 130 | sed 's/$/\\r/' >b.txt
         seq 200 230 >d/c.txt; seq 5 >lib/g.txt; echo secret >.env; echo .env >.git/info/exclude; {commit}",
        setting.unwrap_or_default()
    )
}

/// Up to `most` changes. Any of them may fail, as when its file is not there.
pub fn script(random: &mut Rng, most: usize) -> String {
    let count = random.usize(1..=most);
    // After commits, a switch would leave them on a branch that an undo does not go back along.
    let switch = match random.usize(..12) {
        0 => Some(format!("git checkout -b topic{:x}", random.u32(..))),
        1 => Some("git checkout --detach".to_owned()),
        _ => None,
    };
    let changes = switch.into_iter().chain((0..count).map(|_| change(random)));
    changes.map(|change| format!("({change}) >/dev/null 2>&1 || true\n")).collect()
}

fn change(random: &mut Rng) -> String {
    let [path, other] =
        [(); 2].map(|()| quoted(format!("./{}", PATHS[random.usize(..PATHS.len())])));
    let (word, line) = (format!("{WORD_START}{:08x}", random.u32(..)), random.usize(1..30));
    let room = format!("mkdir -p \"$(dirname {path})\"");
    // Writing through a link would change a file that this change does not name.
    let is_plain = format!("[ ! -L {path} ]");
    match random.usize(..25) {
        0..=2 => format!("{is_plain} && sed -i '{line}s/$/ {word}/' {path}"),
        3..=4 => format!("{is_plain} && {room} && echo {word} >>{path}"),
        5 => format!("rm -rf {path}; {room}; printf '\\0\\377{word}' >{path}"),
        6 => format!("rm -rf {path}; {room}; seq 30 | sed '{line}s/$/ {word}/' >{path}"),
        7..=8 => format!("rm -r {path}"),
        9 => format!("{room}; mv -T {other} {path}"),
        10 => format!("{room}; git mv -k {other} {path}"),
        11 => {
            let mode = ["755", "600", "664", "444"][random.usize(..4)];
            format!("{is_plain} && [ -f {path} ] && chmod {mode} {path}")
        }
        12 => format!("rm -rf {path}; {room}; ln -s /nowhere/{word} {path}"),
        13..=14 => format!("git add -A {path}"),
        15 => format!("git add -A; {is_plain} && echo {word} >>{path}"),
        16 => format!("git add -N {path}"),
        17 => format!("git rm -r --cached {path}"),
        18..=19 => format!("git add -A; git commit -m {word}"),
        20 => format!("git commit -a --amend -m {word}"),
        21 => "git reset --hard; git clean -fd".to_owned(),
        22 => format!("git reset --{} HEAD~", ["hard", "soft", "mixed"][random.usize(..3)]),
        23 => format!("git checkout -- {path}"),
        _ => format!("git update-index --assume-unchanged {path}"),
    }
}
