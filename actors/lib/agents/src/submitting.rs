//! Whether Enter still submits a prompt, and Escape still interrupts, by the agent's own key bindings.

use std::path::PathBuf;

use holdfast_os::ProcessId;
use holdfast_wire::key::Key;

use crate::rules::{Rules, SubmitSetting, names_enter, read_settings};
use crate::{builtin, variables};

impl SubmitSetting {
    /// The file that takes Enter away from submitting.
    fn rebinding_file(&self, agent: ProcessId) -> Option<PathBuf> {
        let folder = variables::folder(agent, &self.variable, &self.folder)?;
        let (path, has_enter) = self.files.iter().find_map(|file| {
            let path = folder.join(file);
            let settings = read_settings(&path)?;
            let keys = self.pointers.iter().find_map(|pointer| settings.pointer(pointer))?;
            Some((path, names_enter(keys)))
        })?;
        (!has_enter).then_some(path)
    }
}

impl Rules {
    /// Fails if the usual key no longer interrupts this running agent.
    pub fn check_interrupt_key(&self, agent: ProcessId) -> Result<(), String> {
        match builtin::find(&self.kind).and_then(|it| (it.interrupt_rebinding)(agent)) {
            Some(file) => {
                Err(format!("Escape does not interrupt there, as {} rebinds it", file.display()))
            }
            None => Ok(()),
        }
    }

    /// The keys that submit a prompt to this running agent, or else why there are none.
    ///
    /// A key that the user chose is never pressed. Most agents read their bindings only as they
    /// start, and until then that key may do something else, such as approve every command.
    pub fn submit_keys(&self, agent: ProcessId) -> Result<Vec<Key>, String> {
        let by_code = builtin::find(&self.kind).and_then(|definition| definition.submit_keys);
        let keys = match (&self.submit_setting, by_code) {
            (Some(setting), _) => setting.rebinding_file(agent).map_or(Ok(vec![Key::Enter]), Err),
            (None, Some(find)) => find(agent),
            (None, None) => Ok(vec![Key::Enter]),
        };
        keys.map_err(|file| {
            format!("Enter does not submit a prompt there, as {} rebinds it", file.display())
        })
    }
}
