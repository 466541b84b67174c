//! The text of a systemd user unit and of a launchd agent.

use anyhow::{Context, ensure};
use holdfast_classifier::WITHHELD_VARIABLE;
use holdfast_protocol::Home;

use super::variables::Variables;
use crate::client::manager;
use crate::client::manager::{LAUNCHD_BACKGROUND_LINE, LAUNCHD_LABEL, LaunchdDomain, Manager};

/// What stands in for an uninstalled unit. When systemd reloads a running unit whose file has gone,
/// it falls back on `KillMode=control-group`, and ends every held shell with the supervisor.
pub const RETIRED_UNIT: &str = "\
# Left by `holdfast service uninstall` for the sessions that were running. It starts nothing.
[Unit]
Description=Holdfast, uninstalled
RefuseManualStart=yes

[Service]
Type=notify
ExecStart=/bin/sh -c :
KillMode=process
OOMPolicy=continue
";

pub struct Unit {
    mark: String,
    program: String,
    variables: Vec<(String, String)>,
}

impl Unit {
    /// The unit that runs this program on `home`.
    pub fn of(home: &Home) -> anyhow::Result<Unit> {
        let plain = |what: &str, value: std::ffi::OsString| {
            let text = value.into_string().ok().filter(|text| !text.contains(char::is_control));
            text.with_context(|| format!("{what} holds a character that cannot go in a unit"))
        };
        let Variables { places, routes, withheld } = Variables::of_this_process();
        let mut variables = Vec::new();
        for (name, mut value) in places.into_iter().chain(routes) {
            if name == Home::VARIABLE {
                value = std::path::absolute(value)?.into();
            }
            let value = plain(&name, value)?;
            variables.push((name, value));
        }
        if !withheld.is_empty() {
            variables.push((WITHHELD_VARIABLE.into(), withheld.join(" ")));
        }
        let program = plain("this program's path", holdfast_os::own_program()?.into())?;
        Ok(Unit { mark: manager::unit_mark(home), program, variables })
    }

    /// The program that a unit's text names, unless the user has rewritten that line.
    pub fn program_in(manager: Manager, text: &str) -> Option<String> {
        let between = |start, end| Some(text.split_once(start)?.1.split_once(end)?.0);
        Some(match manager {
            Manager::Systemd => between("\nExecStart=\"", "\" service run\n")?.replace("%%", "%"),
            Manager::Launchd => {
                let program = between("<array><string>", "</string><string>service<")?;
                program.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
            }
        })
    }

    pub fn for_systemd(&self) -> anyhow::Result<String> {
        ensure!(
            !self.program.contains(['"', '\'', '\\']),
            "systemd runs no program with a quote or backslash in its path: {}",
            self.program
        );
        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
        };
        let variable = |(name, value): &(String, String)| {
            format!("Environment={}\n", quoted(&format!("{name}={value}")))
        };
        let variables: String = self.variables.iter().map(variable).collect();
        Ok(format!(
            "# {}
[Unit]
Description=Holdfast, a supervisor for coding agents in terminals

[Service]
Type=notify
ExecStart={} service run
{variables}Restart=on-failure
RestartSec=200ms
WatchdogSec=30s
# Held shells are in this unit's control group, and must outlive its main process.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
",
            self.mark,
            quoted(&self.program),
        ))
    }

    pub fn for_launchd(&self, domain: LaunchdDomain) -> String {
        let session =
            if domain == LaunchdDomain::Background { LAUNCHD_BACKGROUND_LINE } else { "" };
        let string = |text: &str| {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            format!("<string>{text}</string>")
        };
        let variable =
            |(name, value): &(String, String)| format!("    <key>{name}</key>{}\n", string(value));
        let variables: String = self.variables.iter().map(variable).collect();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{LAUNCHD_LABEL}</string>
  <key>ProgramArguments</key>
  <array>{}<string>service</string><string>run</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>1</integer>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
{session}</dict>
</plist>
"#,
            self.mark,
            string(&self.program),
        )
    }
}
