use serde_json::{Value, json};

use super::*;

fn contexts() -> Value {
    json!({
        "github": {"event": {"issue": {"number": 7, "labels": [{"name": "Bug"}, {"id": 1}, {"name": "ui"}]}}},
        "needs": {"a": {"result": "success"}, "b": {"result": "skipped"}},
        "inputs": {"flag": false, "json": "{\"list\": [[1, 2], [3]]}"},
    })
}

#[test]
fn evaluates_as_the_runner_does() {
    let cases = [
        ("GitHub.Event['issue'].NUMBER", json!(7)),
        ("github.event.missing.deeper", json!(null)),
        ("github.event.issue.labels.*.name", json!(["Bug", "ui"])),
        ("github.event.issue.labels['2'].name", json!("ui")),
        ("github.event.issue.labels[-1]", json!(null)),
        ("github.nothing.*", json!([])),
        ("fromJSON(inputs.json).list.*.*", json!([1, 2, 3])),
        ("contains(github.event.issue.labels.*.name, 'bug')", json!(true)),
        ("contains(needs.*.result, 'fail')", json!(false)),
        ("contains(needs, 'object')", json!(false)),
        ("contains(1234, 23) && startsWith('Été', 'é') && endsWith('a', null)", json!(true)),
        ("'straße' == 'STRASSE'", json!(false)),
        ("inputs.flag == 'false'", json!(false)),
        ("null == 0 && '' == false && ' 0x10 ' == 16 && true == '1'", json!(true)),
        ("NaN != NaN && !(NaN <= 1) && 'a' < 'B'", json!(true)),
        ("needs == needs && fromJSON('[]') != fromJSON('[]')", json!(true)),
        ("inputs.flag || '' || 'last'", json!("last")),
        ("0 && fromJSON('broken')", json!(0)),
        ("format('{{{0}}} é {1}{0}', 1.50, null)", json!("{1.5} é 1.5")),
        (
            "format('{0} {1} {2} {3} {4}', 1e15, 0.00001, -0, 123456789012, needs)",
            json!("1E+15 1E-05 0 123456789012 Object"),
        ),
        ("join(needs.*.result, ' ') ", json!("success skipped")),
        ("join(fromJSON('[1, [], true]'))", json!("1,Array,true")),
        ("toJSON(needs.a)", json!("{\n  \"result\": \"success\"\n}")),
        ("case(false, fromJSON('broken'), 1 < 2, 'second', 'default')", json!("second")),
    ];
    let contexts = contexts();
    for (source, expected) in cases {
        assert_eq!(Expression::parse(source).unwrap().evaluate(&Scope::new(&contexts)), Ok(expected), "{source}");
    }
}

#[test]
fn errors_name_their_cause() {
    let chain = format!("${{{{ 1{} }}}}", "||1".repeat(600));
    let cases = [
        ("a ${{ 'b }}", "`${{` is never closed by `}}`", 2),
        ("a ${{ inputs.x == \"y\" }}", "invalid expression: strings take single quotes", 18),
        ("${{ upper('a') }}", "invalid expression: there is no function named `upper`", 4),
        ("${{ secrets.KEY }}", "there is no context named `secrets` here", 0),
        ("${{ format('{1}', 0) }}", "format(): there is no argument {1}", 0),
        ("${{ case('yes', 1, 2) }}", "case(): each condition must be true or false", 0),
        (&chain, "invalid expression: it has more than 500 operators", 4),
    ];
    for (text, message, offset) in cases {
        let error = Scope::new(&contexts()).interpolate(text).unwrap_err();
        assert_eq!((error.to_string().as_str(), error.offset()), (message, offset));
    }
}

#[test]
fn the_longest_chain_fits_the_stack() {
    let source = format!("0{}", "||0".repeat(MAX_OPERATORS));
    let expression = Expression::parse(&source).unwrap();
    assert_eq!((expression.evaluate(&Scope::new(&contexts())), expression.paths()), (Ok(json!(0)), vec![]));
}

#[test]
fn braces_in_strings_do_not_close_an_expression() {
    let text = "#${{github.event.issue.number}} ${{ '}} it''s ${{' }}";
    assert_eq!(Scope::new(&contexts()).interpolate(text).unwrap(), "#7 }} it's ${{");
}

#[test]
fn conditions_imply_success() {
    let contexts = contexts();
    let failed = Scope::new(&contexts).with_status(Status::FAILURE);
    assert_eq!(
        ["true", "${{ !cancelled() }}", "failure() && 1", ""].map(|c| failed.condition(c).unwrap()),
        [false, true, true, false]
    );
    assert!(Scope::new(&contexts).condition("${{ false }} && ${{ false }}").unwrap());
}

#[test]
fn lists_the_paths_that_are_read() {
    let paths =
        paths_in("${{ Secrets['A B'] || fromJSON(needs.x.outputs.y).z[inputs.i] }} ${{ a.*.b[0][c] }}").unwrap();
    let written: Vec<_> = paths.iter().map(ToString::to_string).collect();
    assert_eq!(written, ["secrets['A B']", "needs.x.outputs.y", "inputs.i", "a.*.b[0].*", "c"]);
    assert!(paths[1].starts_with("needs.*.OUTPUTS") && !paths[1].is("needs.x"));
}
