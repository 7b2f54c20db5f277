//! The tutorial, followed step by step as the app shows it.

use tussock_api::event::{Detail, Event};
use tussock_api::reference::TextBlock;
use tussock_project::Files;

use crate::project::{Project, messages};

fn restarted(events: &[Event]) -> Vec<&str> {
    let restarts = events.iter().filter(|event| matches!(event.detail, Detail::Restart { .. }));
    restarts.map(|event| event.name.as_str()).collect()
}

#[test]
fn each_step_builds_without_warnings_and_does_what_it_says() {
    let blocks = &tussock_reference::reference().tutorial;
    let mut steps = blocks.split(|block| matches!(block, TextBlock::Heading { level: 2, .. }));
    let Some(TextBlock::Start { template, .. }) = steps.next().unwrap().last() else {
        panic!("the introduction does not end by starting a project");
    };
    let project = Project::new(template);
    let scenario = project.folder().with_file_name("scenario.toml");
    // What each step logs, and how often `display` restarts in it.
    let mut claims = [
        ("blink 4", 0),
        ("the count is 6", 0),
        ("4 is red", 2),
        ("6 is now red", 1),
        ("press 1", 0),
        ("blink 6", 0),
    ]
    .into_iter();
    for step in steps.filter(|step| step.iter().any(|it| matches!(it, TextBlock::Code { .. }))) {
        let (line, restarts) = claims.next().expect("each step has a claim");
        // This step is deployed on a board that runs the one before.
        let is_live = line.contains("now");
        let earlier = Project::new(template);
        Files::read_folder(&project.folder()).unwrap().write_folder(&earlier.folder()).unwrap();
        for block in step {
            let TextBlock::Code { file, runs } = block else { continue };
            let text = String::from_iter(runs.iter().map(|run| run.text.as_str()));
            project.write(file.as_ref().expect("a listing is a whole file"), &text);
        }
        let (running, action) = match is_live {
            true => (&earlier, "deploy = 'My project'"),
            false if line == "blink 6" => (&project, "power-cut = '10ms'"),
            false => (&project, "press = 'button0'"),
        };
        std::fs::write(&scenario, format!("[[step]]\nat = '800ms'\n{action}")).unwrap();
        let arguments = ["--for", "1700ms", "--json", "--scenario", scenario.to_str().unwrap()];
        let ran = running.run("sim", &arguments).expect(0);
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        let events = ran.events();
        let lines = messages(&events);
        assert!(lines.contains(&line) && lines.contains(&"blink 4"), "{line}: {lines:?}");
        assert_eq!(restarted(&events), vec!["display"; restarts], "{line}");
    }
    assert_eq!(claims.next(), None);
}
