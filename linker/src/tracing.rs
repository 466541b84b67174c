//! Finding which functions of a program run, by a breakpoint at the start of each.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

/// The instruction `int3`.
const BREAKPOINT: u8 = 0xcc;

/// A program whose file has a breakpoint in each function, so that it runs only when it is traced.
pub struct Traced {
    /// Each function's name, and the byte that its breakpoint replaced, by its offset in the file.
    functions: HashMap<u64, (String, u8)>,
}

impl Traced {
    pub fn set_breakpoints(program: &Path) -> anyhow::Result<Traced> {
        let original = fs::read(program)?;
        let file = object::File::parse(&*original)?;
        let text = file.section_by_name(".text").context("the program has no code")?;
        let (text_offset, _) = text.file_range().context("the program has no code")?;
        let (mut changed, mut functions) = (original.clone(), HashMap::new());
        for symbol in file.symbols() {
            if symbol.kind() == SymbolKind::Text && symbol.section_index() == Some(text.index()) {
                let offset = symbol.address() - text.address() + text_offset;
                changed[offset as usize] = BREAKPOINT;
                functions.insert(offset, (symbol.name()?.to_owned(), original[offset as usize]));
            }
        }
        fs::write(program, changed)?;
        Ok(Traced { functions })
    }

    /// The functions that `command` or its descendants run.
    pub fn functions_run_by(&self, command: &Command) -> anyhow::Result<BTreeSet<&str>> {
        let (first, mut called) = (start_traced(command)?, BTreeSet::new());
        loop {
            // `cont` fails only for a thread that has been killed meanwhile.
            match waitpid(None, Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD))? {
                ended @ (WaitStatus::Exited(pid, _) | WaitStatus::Signaled(pid, ..))
                    if pid == first =>
                {
                    ensure!(ended == WaitStatus::Exited(pid, 0), "{command:?} failed: {ended:?}");
                    return Ok(called);
                }
                WaitStatus::Stopped(thread, Signal::SIGTRAP) => {
                    let function = self.clear_breakpoint(thread);
                    called.extend(function);
                    let _ = ptrace::cont(thread, function.is_none().then_some(Signal::SIGTRAP));
                }
                WaitStatus::Stopped(thread, signal) => _ = ptrace::cont(thread, signal),
                WaitStatus::PtraceEvent(thread, ..) => _ = ptrace::cont(thread, None),
                _ => {}
            }
        }
    }

    /// Mends the function at which a thread has stopped, in the thread's own process, and takes the
    /// thread back to the function's start. Gives the function's name.
    fn clear_breakpoint(&self, thread: Pid) -> Option<&str> {
        let mut registers = ptrace::getregs(thread).ok()?;
        registers.rip -= 1;
        let maps = fs::read_to_string(format!("/proc/{thread}/maps")).ok()?;
        let (name, byte) = self.functions.get(&file_offset(&maps, registers.rip)?)?;
        let memory = File::options().write(true).open(format!("/proc/{thread}/mem")).ok()?;
        memory.write_all_at(&[*byte], registers.rip).ok()?;
        ptrace::setregs(thread, registers).ok().map(|()| name.as_str())
    }
}

/// A shell holds the command back until it is traced.
fn start_traced(command: &Command) -> anyhow::Result<Pid> {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"read -r _; exec "$0" "$@""#]).arg(command.get_program());
    shell.args(command.get_args()).stdin(Stdio::piped());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let child = shell.spawn().context("cannot run sh")?;
    let pid = Pid::from_raw(child.id() as i32);
    let descendants =
        Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    ptrace::seize(pid, descendants | Options::PTRACE_O_EXITKILL).context("cannot use ptrace")?;
    Ok(pid)
}

/// Where in its file an address is. A line of `maps` begins `START-END PERMISSIONS OFFSET`.
fn file_offset(maps: &str, address: u64) -> Option<u64> {
    maps.lines().find_map(|line| {
        let ((start, end), rest) =
            line.split_once(' ').and_then(|(range, rest)| Some((range.split_once('-')?, rest)))?;
        let number = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, offset) = (number(start)?, number(rest.split(' ').nth(1)?)?);
        (start..number(end)?).contains(&address).then(|| address - start + offset)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "
        #include <sys/wait.h>
        #include <unistd.h>
        int last(void) { return 0; }
        int never(void) { return 1; }
        int in_child(void) { return 0; }
        int main(int count, char **words) {
            if (!fork()) return in_child();
            wait(0);
            return count > 1 ? never() : last() + last();
        }";

    fn trace(arguments: &[&str]) -> anyhow::Result<Vec<String>> {
        let scratch = tempfile::tempdir()?;
        let [source, program] = ["a.c", "a"].map(|name| scratch.path().join(name));
        fs::write(&source, SOURCE)?;
        assert!(Command::new("cc").arg(source).arg("-o").arg(&program).status()?.success());
        let traced = Traced::set_breakpoints(&program)?;
        let run = traced.functions_run_by(Command::new(&program).args(arguments))?;
        Ok(run.into_iter().map(str::to_owned).collect())
    }

    #[test]
    fn the_functions_that_ran_in_any_process_are_listed_unless_the_run_fails() {
        let mut functions = trace(&[]).unwrap();
        functions.retain(|name| SOURCE.contains(&format!("int {name}(")));
        assert_eq!(functions, ["in_child", "last", "main"]);
        assert!(trace(&["fail"]).unwrap_err().to_string().contains("failed"));
    }
}
