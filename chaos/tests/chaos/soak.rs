//! The short soak. `chaos/soak` runs a long one through the two variables.

use holdfast_chaos::soak;

fn setting(variable: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} is no number"));
    std::env::var(variable).map_or(default, parse)
}

#[test]
fn random_faults_lose_no_shell_output_prompt_or_decision() {
    let kills = setting("HOLDFAST_SOAK_KILLS", 60) as usize;
    let report = soak::run(setting("HOLDFAST_SOAK_SEED", 1), kills);
    println!("{report}");
    assert!(report.kills.values().sum::<usize>() >= kills);
}
