//! Typing on the web board beside a long diff and a long conversation, which are both on show.

use holdfast_testkit::{Browser, Device, Sandbox, Tmux};

use crate::report::{percentile, row};
use crate::watching::agent_in;

const TURNS: usize = 1000;
const KEYS: usize = 200;
const REPLY: &str = "There was a **race** in `shutdown`:\n\n- the worker read the flag\n- then it slept\n\n\
    ```rust\nlet stop = flag.load(Ordering::Acquire);\n```\n";
/// One file of 5,000 lines, which starts folded, and 50 of 100 lines.
const WRITE_FILES: &str = "git init -q; git commit -q --allow-empty -m First; \
    lines() { seq -f 'let value_%g = compute(\"some text\", 42); // and a remark' $1; }; \
    lines 5000 >all.rs; for n in $(seq 50); do lines 100 >file$n.rs; done";
/// Notes the time from each key until the frame that shows it has been drawn.
const NOTE_KEYS: &str = "addEventListener('keydown', ({ timeStamp }) => {
    window.drawn = new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp))));
}, true)";
/// Goes through the whole diff, so that every line is in the document.
const SCROLL_THROUGH: &str = "(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    for (let far; (far = document.querySelector('.chunk.far')); await frame()) far.scrollIntoView();
    return document.querySelectorAll('.line.added').length;
})()";
const SHOWN_TURNS: &str = "document.querySelectorAll('.message.user').length";

pub fn measure() {
    let sandbox = Sandbox::new();
    sandbox.shell(sandbox.project(), WRITE_FILES);
    let (holdfast, tmux) = (sandbox.holdfast(), Tmux::new(&sandbox));
    let agent = agent_in(&sandbox, &tmux, "api");
    for turn in 0..TURNS {
        agent.prompt(&format!("Find out why test {turn} is flaky"));
        agent.finish(REPLY);
    }
    holdfast.wait_row(agent.process, "its changes", |row| row["git"]["insertions"] == 10_000);
    let server = holdfast.spawn(&["web", "--json", "--port", "0"]);
    let url = server.wait_json_line("its address", |_| true)["url"].take();
    let browser = Browser::open(&sandbox, Device::Desktop, url.as_str().expect("an address"));
    browser.click(".opener");
    browser.click(".tabs a:has-text('Changes')");
    browser.click(".unfold");
    assert_eq!(browser.step("evaluate", SCROLL_THROUGH), 10_000);
    while let Some(shown) =
        browser.step("evaluate", SHOWN_TURNS).as_u64().filter(|n| *n < TURNS as u64)
    {
        browser.click(".earlier");
        browser.expect(&format!("{SHOWN_TURNS} > {shown}"), true);
    }
    browser.step("evaluate", NOTE_KEYS);
    for (field, opener) in [("a reply", "#reply"), ("a comment", "#file-0 .line.added >> nth=2500")]
    {
        browser.step(
            "evaluate",
            "document.querySelector('#file-0 .chunk:nth-of-type(51)').scrollIntoView()",
        );
        browser.click(opener);
        let press = |key: usize| {
            browser.step("press", if key % 6 == 5 { "Space" } else { "x" });
            browser.step("evaluate", "window.drawn").as_f64().expect("a time")
        };
        let times: Vec<_> = (0..KEYS).map(press).collect();
        browser.expect("document.activeElement.value.length", KEYS);
        for percent in [50, 99] {
            let measure =
                format!("a key in {field}, beside 10,000 lines and 1,000 turns, p{percent}");
            row(&measure, percentile(times.clone(), percent), "ms");
        }
    }
}
