//! Secrets in a conversation reach neither the model nor a webhook.

use holdfast_testkit::{Classifier, Page, Sandbox, Value, Web, wait_until};

use crate::support::{agent_in, turn};

const COMMANDS: [&str; 3] = [
    "DB_PASS=Zq7a STRIPE_KEY=Zq7b mysql -uroot -pZq7c",
    "curl -H 'x-api-key: Zq7Zq7Zq7' -u admin:Zq7d https://hooks.slack.com/services/T0/B0/Zq7e",
    r#"curl -d "{\"password\": \"Zq7f\"}""#,
];

#[test]
fn secrets_in_commands_are_masked_for_the_model_and_for_a_webhook() {
    let sandbox = Sandbox::new();
    let web = Web::start(|_| Page::new(200, ""));
    let classifier = Classifier::start(&sandbox, "");
    let model = std::fs::read_to_string(sandbox.config_file()).unwrap();
    sandbox.configure(&format!("{model}\n[notify]\nwebhook = '{}/hook'", web.url()));
    let (agent, command) = (agent_in(&sandbox, "api"), COMMANDS.join(" && "));
    agent.prompt(&format!("Run {command}"));
    agent.ask_permission(&command);
    sandbox.holdfast().wait_status(agent.process, "waiting");
    wait_until("the ask to be posted", || !web.visits().is_empty());
    agent.finish(&format!("I ran {command}"));
    turn(&agent, "Thanks", "You are welcome.");
    classifier.wait_call("Thanks");

    let posted = Value::from_iter(web.visits().iter().map(|visit| visit.json())).to_string();
    let asked = Value::from_iter(classifier.calls().into_iter().map(|call| call.0)).to_string();
    for sent in [posted, asked] {
        assert!(sent.contains("DB_PASS=[secret]") && sent.contains("curl -d"), "{sent}");
        assert!(!sent.contains("Zq7"), "{sent}");
    }
}
