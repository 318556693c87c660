use awl_engines::client::Question;
use awl_policy::budget::Credits;
use awl_twin::Usage;

use super::*;
use crate::model::Model;

/// A proposal that costs `credits` on Haiku 4.5.
fn propose(credits: u64) -> Turn {
    let issue = json!({"title": "A finding", "body": "Something worth a maintainer's time."});
    Turn { tokens: Some(Usage { input: 0, cached: 0, output: 2000 * credits }), ..Turn::call("create_issue", issue) }
}

#[tokio::test]
async fn the_agent_stops_short_of_detections_share_and_its_work_goes_on() {
    let mut runner = Runner::new([propose(45), propose(1)]);
    runner.policy["budget"] = json!({"max-ai-credits": 50});
    let (ending, events) = runner.agent().await;
    assert_eq!(ending.unwrap(), "the agent was stopped: the cap of 45 AI credits is spent (max-ai-credits)");
    assert!(matches!(events[..], [.., EngineEvent::Spent { credits: 45.0, turns: 1, .. }]), "{events:#?}");
    let handed = fs::read_to_string(runner.folder.path().join("shared/agent_output.json")).unwrap();
    assert!(handed.contains("A finding"), "{handed}");
}

#[tokio::test]
async fn detection_spends_what_is_left_or_its_own_cap() {
    let usage = Some(Usage { input: 0, cached: 0, output: 8000 });
    let mut runner = Runner::scripted(Script { turns: vec![propose(30)], usage, ..Script::default() });
    runner.policy["budget"] = json!({"max-ai-credits": 50});
    runner.agent().await.0.unwrap();
    let schema = json!({});
    let question = Question { system: "Judge.", input: "This.", name: "verdict", description: "", schema: &schema };
    // The agent spent 34 of 50, and each answer costs 4.
    for (own_cap, answers) in [(None, 4), (Some(Credits::Limit(5.0)), 2)] {
        let model = Model::for_detection(&runner.job(Stage::Detection), None, own_cap).unwrap();
        for _ in 0..answers {
            model.ask(question).await.unwrap();
        }
        assert!(model.ask(question).await.unwrap_err().to_string().contains("AI credits is spent"));
    }
}

#[tokio::test]
async fn each_limit_names_its_key() {
    for key in ["max-turns", "max-tool-calls"] {
        let mut runner = Runner::new([propose(1), propose(1), propose(1)]);
        runner.policy["budget"] = json!({key: 2});
        assert!(runner.agent().await.0.unwrap().ends_with(&format!("({key})")));
    }
    let mut runner = Runner::new([]);
    runner.policy["budget"] = json!({"timeout-minutes": 0});
    assert!(runner.agent().await.0.unwrap().ends_with("(timeout-minutes)"));
}

#[tokio::test]
async fn a_provider_that_refuses_fails_the_stage() {
    let runner = Runner::new([Turn { errors: vec![401], ..Turn::say("Done.") }]);
    assert_eq!(
        runner.agent().await.0.unwrap_err(),
        "the model's provider answered 401 Unauthorized: a scripted failure"
    );
}
