use awl_insight::reports::experiments::{Analyzed, Decision, Trial};
use awl_insight::{Activity, Listing, Spend, Summary};
use awl_policy::experiments::Experiment;
use awl_twin::world::from_yaml;

use crate::fixture::plain;

/// `run` gives each run of a variant its credits and whether it succeeds.
fn analyze(settings: &str, each: usize, mut run: impl FnMut(&str, usize) -> (f64, bool)) -> Analyzed {
    let experiment: Experiment = from_yaml(settings).expect("an experiment");
    let assigned = experiment.variants.iter().flat_map(|variant| (0..each).map(move |at| (variant, at)));
    let runs = assigned.map(|(variant, at)| {
        let (credits, succeeds) = run(variant, at);
        let conclusion = Some(if succeeds { "success" } else { "failure" }.into());
        Summary {
            listing: Listing { workflow: "triage".into(), conclusion, ..Listing::default() },
            spend: Some(Spend { credits, ..Spend::default() }),
            activity: Some(Box::new(Activity {
                variants: [("style".into(), variant.clone())].into(),
                ..Activity::default()
            })),
            ..Summary::default()
        }
    });
    Trial {
        workflow: "triage",
        name: "style",
        experiment: &experiment,
        runs: &runs.collect::<Vec<_>>(),
        outcomes: None,
    }
    .analyze()
}

fn short_is_cheaper_and_fails_more(variant: &str, at: usize) -> (f64, bool) {
    (if variant == "short" { 10.0 } else { 14.0 } + (at % 5) as f64, variant != "short" || !at.is_multiple_of(4))
}

#[test]
fn a_decision_needs_enough_runs_a_large_enough_effect_and_its_guardrails() {
    let guarded = "guardrail_metrics: [{name: success_rate, threshold: '>=0.9'}]";
    for (settings, each, expected) in [
        ("variants: [long, short], metric: credits", 19, Decision::Extend),
        ("variants: [long, short], metric: credits", 20, Decision::Promote),
        ("variants: [long, short], metric: credits, analysis_type: mann_whitney", 20, Decision::Promote),
        ("variants: [short, long], metric: credits", 20, Decision::Reject),
        ("variants: [long, short], metric: credits, decision: {minimum_effect: 5}", 20, Decision::Inconclusive),
        (&format!("variants: [long, short], metric: credits, {guarded}"), 20, Decision::Reject),
        ("variants: [long, other], metric: credits", 20, Decision::Inconclusive),
        ("variants: [long, short], metric: 'grader:x'", 20, Decision::Inconclusive),
        ("variants: [long, short], metric: 'eval:unasked'", 20, Decision::Extend),
        ("variants: [short, long], analysis_type: bayesian_ab", 40, Decision::Promote),
    ] {
        assert_eq!(
            analyze(&format!("{{{settings}}}"), each, short_is_cheaper_and_fails_more).decision,
            expected,
            "{settings}"
        );
    }
}

#[test]
fn equal_variants_are_told_apart_no_more_often_than_the_confidence_allows() {
    let mut random = fastrand::Rng::with_seed(1);
    let settings = "{variants: [a, b, c, d], metric: credits}";
    let decisions = (0..300).map(|_| analyze(settings, 20, |_, _| (-random.f64().ln(), true)).decision);
    let mistaken = decisions.filter(|decision| *decision != Decision::Inconclusive).count();
    assert!(mistaken <= 15, "{mistaken} of 300");
}

#[test]
fn the_report_shows_each_metric() {
    let analyzed = analyze(
        "{variants: [long, short], metric: credits, secondary_metrics: [success_rate]}",
        20,
        short_is_cheaper_and_fails_more,
    );
    insta::assert_snapshot!(plain(&analyzed.document()), @r"
    style in triage: promote, as `short` does better than `long` on credits

    credits (lower is better; Welch's t-test)
    Variant  Runs  Mean  Difference        Interval        p
    long       20  16.0
    short      20  12.0       -4.00  -4.93 to -3.07  < 0.001

    success_rate (higher is better; Fisher's exact test)
    Variant  Runs  Mean  Difference        Interval      p
    long       20  1.00
    short      20  0.75       -0.25  -0.47 to -0.04  0.047
    ");
}
